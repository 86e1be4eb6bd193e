const REJECTED = "background";
const LEAD = 0.3; // seconds that are played before and after an event
const GRIP = 8; // pixels around an edge

const isRejected = (item) => item.event?.label.toLowerCase() === REJECTED;
const spanOf = (item) => (isRejected(item) && item.proposed) || item.event || item.proposed;
const keyOf = (item) => {
  const span = item.proposed ?? item.event;
  return JSON.stringify([item.recording, !item.proposed, span.label.toLowerCase(), span.onset.toFixed(2)]);
};
const colours = new Map();
const colourOf = (label) => colours.get(label) ?? colours.set(label, COLOURS[colours.size % COLOURS.length]).get(label);

// Shows and plays the stretch around one item, and turns drags on its spectrogram into new times.
class Stage {
  constructor(handlers) {
    this.handlers = handlers;
    this.video = byId("video");
    this.video.onloadedmetadata = () => (this.video.hidden = !this.video.videoWidth);
    this.video.onerror = () => (this.video.hidden = true);
  }

  // `item` may be null, for a stretch that is only looked at.
  load(excerpt, item) {
    const data = { ...excerpt, extent: excerpt.duration, lanes: [{ kind: "effect", events: [] }] };
    const onClick = (event, time) => (event ? this.handlers.choose(event.item) : this.play(time, data.duration));
    if (this.view) this.view.load(data);
    else this.view = new View(data, onClick, (canvas, time) => this.grab(canvas, time));
    this.view.onClick = onClick;
    byId("timeline").style.visibility = "";
    this.player ??= new Player(data, (problem) => problem && this.handlers.complain(problem));
    this.player.data = this.data = data;
    const names = data.frequencies.map((hertz) => `${(hertz / 1000).toFixed(1)} kHz`);
    byId("frequencies").replaceChildren(...names.map((textContent) => Object.assign(document.createElement("span"), { textContent })));
    const source = data.hasVideo ? `video/${data.recording}` : null;
    if (source !== this.video.getAttribute("src")) {
      this.video.hidden = true;
      if (source) this.video.src = source;
      else this.video.removeAttribute("src");
    }
    this.mark(item);
  }

  clear() {
    this.player?.stop();
    this.video.hidden = true;
    this.video.removeAttribute("src");
    byId("timeline").style.visibility = "hidden";
  }

  get isClear() {
    return !this.view || byId("timeline").style.visibility === "hidden";
  }

  // Shows an item as it now is, in place of the one that it was.
  mark(item, before = item) {
    const { origin, items, lanes } = this.data;
    const gone = new Set([before, item].filter(Boolean).map(keyOf));
    this.data.items = [...items.filter((other) => !gone.has(keyOf(other))), ...(item ? [item] : [])];
    lanes[0].events = this.data.items.map((each) => {
      const { onset, offset, label } = spanOf(each);
      const text = each.event && !isRejected(each) ? `\u2713 ${label}` : label;
      const times = { onset: +(onset - origin).toFixed(4), offset: +(offset - origin).toFixed(4), duration: offset - onset };
      return { ...times, item: each, label: text, description: text, colour: colourOf(label), filteredOut: isRejected(each) };
    });
    this.view.chosen = item ? lanes[0].events.at(-1) : null;
    lanes[0].events.sort((a, b) => a.onset - b.onset);
    this.view.showLanes();
  }

  grab(canvas, start) {
    if (canvas.id !== "spectrogram") return null;
    const { view, data } = this;
    const chosen = view.chosen;
    const near = (edge) => (Math.abs(chosen[edge] - start) * view.width) / view.span < GRIP;
    const edge = chosen && ["offset", "onset"].find(near);
    const anchor = edge ? chosen[edge === "onset" ? "offset" : "onset"] : start;
    return (time, isLast) => {
      const inside = Math.max(0, Math.min(time, data.duration));
      view.chosen = { onset: Math.min(anchor, inside), offset: Math.max(anchor, inside) };
      view.redraw();
      if (!isLast) return;
      const [onset, offset] = [view.chosen.onset, view.chosen.offset].map((at) => Number((at + data.origin).toFixed(3)));
      view.chosen = chosen;
      if (offset > onset) this.handlers[edge ? "move" : "draw"]({ onset, offset });
    };
  }

  toggle() {
    if (this.isClear) return;
    // A browser holds sound back until the page is touched, so a run that has not begun is started anew.
    if (this.player.run && this.player.run.zero !== null) return this.player.stop();
    this.playChosen();
  }

  playChosen() {
    const { onset, offset } = this.view.chosen ?? { onset: 0, offset: this.data.duration };
    this.play(Math.max(0, onset - LEAD), offset + LEAD);
  }

  play(from, to) {
    this.player.play(from, to);
    if (!this.video.error) this.video.currentTime = from + this.data.origin;
    if (!this.following) this.follow();
  }

  follow() {
    const time = this.player.position;
    this.following = time !== null;
    this.view.markTime(time);
    const isSounding = this.following && this.player.run.zero !== null && !this.video.hidden;
    if (!isSounding) this.video.pause();
    else if (this.video.paused) this.video.play().catch(() => {});
    if (this.following) requestAnimationFrame(() => this.follow());
  }
}
