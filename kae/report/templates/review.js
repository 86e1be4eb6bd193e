let items = [];
let current = null;
let place = -1; // in the list, where the last of its items was chosen
let queue = Promise.resolve();
const history = [];
const excerpts = new Map();

async function ask(name, body) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  if (!response || response.status === 403) throw new Error("kae review has ended, so nothing more is saved. Start it again.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function complain(problem) {
  Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
}

// One thing at a time, so that quick keys each reach the event that follows the last one's.
const inTurn = (work) => (...given) => {
  queue = queue.then(() => (complain(""), work(...given))).catch((error) => complain(error.message));
};

function excerptOf(item) {
  const key = keyOf(item);
  const { onset, offset } = spanOf(item);
  if (!excerpts.has(key)) excerpts.set(key, ask("excerpt", { recording: item.recording, onset, offset }));
  return excerpts.get(key);
}

function verdictOf(item) {
  if (!item.event) return "";
  if (!item.proposed) return "drawn";
  if (isRejected(item)) return "rejected";
  return item.event.label === item.proposed.label ? "accepted" : `was ${item.proposed.label}`;
}

function list() {
  const body = byId("events").tBodies[0];
  body.replaceChildren();
  for (const item of items) {
    const { label, onset, offset } = spanOf(item);
    const row = body.insertRow();
    const cells = [label, item.name, clock(onset), `${(offset - onset).toFixed(2)} s`, item.proposed?.confidence?.toFixed(2), verdictOf(item)];
    cells.forEach((text, column) => {
      Object.assign(row.insertCell(), { textContent: text ?? "", className: column >= 2 && column <= 4 ? "number" : "" });
    });
    row.style.setProperty("--colour", colourOf(label));
    row.classList.toggle("rejected", isRejected(item));
    row.classList.toggle("chosen", item === current);
    row.onclick = inTurn(() => choose(item));
  }
  const row = body.querySelector(".chosen");
  if (row) byId("list").scrollTop = row.offsetTop - byId("list").clientHeight / 2;
  const span = current && spanOf(current);
  byId("now").textContent = span ? `${span.label} \u00b7 ${current.name} \u00b7 ${clock(span.onset)} to ${clock(span.offset)}` : "No event is chosen.";
}

async function choose(item) {
  current = items.find((other) => keyOf(other) === keyOf(item)) ?? item;
  if (items.includes(current)) place = items.indexOf(current);
  list();
  const asked = excerptOf(current);
  excerpts.clear();
  stage.load(await asked.catch((error) => (stage.clear(), Promise.reject(error))), current);
  stage.playChosen();
  const next = items[place + 1];
  if (next) excerptOf(next).catch(() => {});
}

async function load() {
  if (byId("kind").value === "similar") byId("kind").value = "waiting";
  const label = byId("label").value;
  const overview = await ask("overview", { order: byId("order").value, label: label || null, decided: byId("kind").value === "decided" });
  byId("label").replaceChildren(new Option("All", ""), ...overview.labels.map((name) => new Option(name, name, false, name === label)));
  byId("labels").replaceChildren(...overview.labels.map((name) => new Option(name)));
  byId("decisions").textContent = overview.decisions;
  byId("recordings").replaceChildren(...overview.recordings.map((name) => new Option(name)));
  await show(overview.items);
  if (!stage.view && overview.recordings.length) await goTo(overview.recordings[0]);
}

async function show(listed) {
  [items, current, place] = [listed, null, -1];
  if (items.length) return choose(items[0]);
  list();
  if (stage.view) stage.mark(null);
}

async function goTo(place) {
  const excerpt = await ask("place", place);
  current = null;
  list();
  stage.load(excerpt, null);
  byId("now").textContent = `${excerpt.name} from ${clock(excerpt.origin)}`;
}

async function step(way) {
  if (items[place + way]) await choose(items[place + way]);
}

// Never to a decided event among those that wait, lest the next key replace its decision.
async function advance() {
  const kind = byId("kind").value;
  const next = items.slice(place + 1).find((item) => kind === "decided" || !item.event);
  if (next) await choose(next);
  else if (kind === "waiting") await load();
  else {
    current = null;
    list();
  }
}

// Nothing is shown until the server has it on disk. Either item may be null, for an event that is drawn or taken back.
async function change(before, after) {
  byId("decisions").textContent = await ask("decide", { before, after: after ?? { ...before, event: null } });
  const old = before ? items.findIndex((item) => keyOf(item) === keyOf(before)) : -1;
  if (old >= 0) items.splice(old, 1, ...(after ? [after] : []));
  else if (after) items.splice(place + 1, 0, after);
  place = after ? items.indexOf(after) : old >= 0 ? old - 1 : place;
  if (stage.data?.recording === (after ?? before).recording) stage.mark(after, before);
  if (after?.recording === items[place + 1]?.recording) excerpts.clear();
  current = after;
  list();
}

async function decide(changes) {
  if (stage.isClear) throw new Error("This event could not be played, so it cannot be decided.");
  const before = current;
  const isTakenBack = !current.proposed && changes.label === REJECTED;
  const after = isTakenBack ? null : { ...current, event: { ...spanOf(current), ...changes, confidence: null } };
  await change(before, after);
  history.push([after, before]);
}

async function undo() {
  if (!history.length) return;
  await change(...history.at(-1));
  history.pop();
  if (current) await choose(current);
}

function askName(suggestion) {
  const [dialog, name] = [byId("naming"), byId("name")];
  name.value = suggestion;
  dialog.returnValue = "";
  dialog.showModal();
  name.select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue && name.value.trim().split(/\s+/).join(" "))));
}

async function relabel(suggestion) {
  const label = await askName(suggestion);
  if (!label) return;
  await decide({ label });
  await advance();
}

async function draw(times) {
  const label = await askName(current ? spanOf(current).label : "");
  if (!label) return;
  const drawn = { recording: stage.data.recording, name: stage.data.name, proposed: null, event: { ...times, label } };
  await change(null, drawn);
  history.push([drawn, null]);
}

async function findSimilar() {
  byId("now").textContent = "Searching\u2026";
  const found = await ask("similar", { ...current, event: null, proposed: spanOf(current) });
  byId("kind").value = "similar";
  await show(found);
}

async function learn() {
  Object.assign(byId("learnt"), { hidden: false, textContent: "Learning\u2026" });
  byId("learnt").textContent = await ask("learn", null).catch((error) => error.message);
}

const onCurrent = (work) => inTurn(() => current && work());
const stage = new Stage({ choose: inTurn(choose), draw: inTurn(draw), move: inTurn((times) => decide(times)), complain });
const actions = {
  accept: onCurrent(async () => (await decide({}), advance())),
  reject: onCurrent(async () => (await decide({ label: REJECTED }), advance())),
  relabel: onCurrent(() => relabel(spanOf(current).label)),
  undo: inTurn(undo),
  similar: onCurrent(findSimilar),
  learn: inTurn(learn),
  play: () => stage.toggle(),
};
const keys = {
  a: actions.accept, r: actions.reject, l: actions.relabel, u: actions.undo, f: actions.similar, " ": actions.play,
  arrowdown: inTurn(() => step(1)), arrowup: inTurn(() => step(-1)),
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = (click) => (click.detail && byId(id).blur(), action());
for (const id of ["kind", "order", "label"]) byId(id).onchange = () => (byId(id).blur(), inTurn(load)());
byId("going").onsubmit = (submit) => (submit.preventDefault(), document.activeElement.blur(), inTurn(goTo)(byId("place").value));
document.onkeydown = (press) => {
  const action = keys[press.key.toLowerCase()];
  const isTaken = press.target.matches("input, select") || (press.key === " " && press.target.matches("button"));
  if (!action || isTaken || byId("naming").open || press.ctrlKey || press.metaKey || press.altKey) return;
  press.preventDefault();
  if (!press.repeat || press.key.startsWith("Arrow")) action();
};
inTurn(load)();
