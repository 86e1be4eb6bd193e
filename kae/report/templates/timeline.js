const data = JSON.parse(byId("data").textContent);
const BACKGROUND_COLOURS = ["#cdd8e6", "#e3dccd", "#d0e0d6", "#ddd3e3"];

function describe(lanes) {
  const events = lanes.flatMap((lane) => {
    lane.events.sort((a, b) => a.onset - b.onset);
    return lane.events.map((event) => Object.assign(event, { kind: lane.kind }));
  });
  const isPale = (event) => event.kind === "background" || event.kind === "region";
  const palette = (chosen, colours) => {
    const labels = [...new Set(chosen.map((event) => event.label))];
    return new Map(labels.map((label, index) => [label, colours[index % colours.length]]));
  };
  const strong = palette(events.filter((event) => !isPale(event)), COLOURS);
  const pale = palette(events.filter(isPale), BACKGROUND_COLOURS);
  for (const event of events) {
    const instead = event.instead ? `; ${event.kind === "reference" ? "heard as" : "really"} ${event.instead}` : "";
    const confidence = event.confidence === null ? null : `confidence ${event.confidence.toFixed(2)}`;
    const times = `${clock(event.onset)} to ${clock(event.offset)}`;
    event.colour = (isPale(event) ? pale : strong).get(event.label);
    event.duration = event.offset - event.onset;
    event.verdict = event.error ? event.error + instead : null;
    event.description = [event.label, times, event.timecodes?.join(" to "), confidence, event.verdict].filter(Boolean).join(" \u00b7 ");
  }
  return events.sort((a, b) => a.onset - b.onset);
}

const events = describe(data.lanes);
const player = new Player(data, (problem) => {
  if (problem) byId("now").textContent = problem;
});
const view = new View(data, (event, time) => play(event, time));
const table = new Table(events, (event) => (view.reveal(event), play(event)), () => view.redraw());
let following = false;
let pausedAt = 0;

// Plays an event or, with none, the recording from a time on.
function play(event, time) {
  view.chosen = event;
  view.redraw();
  table.mark(event);
  pausedAt = event ? event.onset : time;
  byId("now").textContent = event ? event.description : `From ${clock(time)}`;
  player.play(pausedAt, event ? Math.max(event.offset, event.onset + 0.05) : data.duration);
  if (!following) follow(pausedAt);
}

// Moves the playhead, and turns the page when it runs off the edge.
function follow(before) {
  const time = player.position;
  const edge = view.from + view.span;
  following = time !== null;
  if (following && before <= edge && time > edge && time - before < 1) view.show(edge, view.span);
  view.markTime(time);
  byId("play").textContent = following ? "Stop" : "Play";
  if (following) requestAnimationFrame(() => follow(time));
}

function toggle() {
  if (player.position === null) return play(view.chosen, pausedAt);
  pausedAt = player.position;
  player.stop();
}

byId("play").onclick = toggle;
byId("zoom-in").onclick = () => view.zoom(0.5);
byId("zoom-out").onclick = () => view.zoom(2);
byId("zoom-all").onclick = () => view.show(0, data.extent);
document.onkeydown = (press) => {
  if (press.key !== " " || press.target.matches("button, input, select")) return;
  press.preventDefault();
  toggle();
};
