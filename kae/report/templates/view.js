const byId = (id) => document.getElementById(id);
const ROW_HEIGHT = 26;
const MOST_ROWS = 6;
const ERROR_COLOUR = "#d6232f";
// No reds, which mark the errors.
const COLOURS = [
  "#7fb2f5", "#ffb95e", "#78d197", "#c3a0f2", "#f2df63", "#6fd6dd",
  "#f7a6d3", "#c9a887", "#b8d968", "#9ba4e0", "#4fb8a8", "#d9b8c4",
];

function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${head}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}

// Draws the visible stretch of the recording, and turns gestures into zooming, moving and choosing.
class View {
  // `onGrab` may claim a drag, by returning a function that gets each time that it passes and whether that is the last.
  constructor(data, onClick, onGrab = () => null) {
    Object.assign(this, { onClick, onGrab });
    this.load(data);
    const overview = byId("overview");
    overview.onpointerdown = overview.onpointermove = (pointer) => {
      if (pointer.buttons) this.show((pointer.offsetX / this.width) * this.data.extent - this.span / 2, this.span);
    };
    new ResizeObserver(() => this.redraw()).observe(overview);
  }

  // Its times count from `data.origin`, if there is one.
  load(data) {
    Object.assign(this, { data, from: 0, span: data.extent, chosen: null });
    this.tiles = data.tiles.map((tile) => {
      const image = new Image();
      image.onload = () => this.redraw();
      image.src = `data:image/jpeg;base64,${tile}`;
      return image;
    });
    for (const id of ["axis", "spectrogram"]) this.listen(byId(id), []);
    this.showLanes();
  }

  showLanes() {
    for (const lane of this.data.lanes) {
      byId(lane.kind).style.height = `${this.stack(lane.events) * ROW_HEIGHT}px`;
      this.listen(byId(lane.kind), lane.events);
    }
    this.redraw();
  }

  get width() {
    return byId("axis").clientWidth;
  }

  // Gives overlapping events a row each, and returns the number of rows.
  stack(events) {
    const ends = [0];
    for (const event of events) {
      const free = ends.findIndex((end) => end <= event.onset);
      event.row = free >= 0 ? free : Math.min(ends.length, MOST_ROWS - 1);
      ends[event.row] = Math.max(ends[event.row] ?? 0, event.offset);
    }
    return ends.length;
  }

  listen(canvas, events) {
    const timeAt = (pointer) => this.from + (pointer.offsetX / this.width) * this.span;
    const eventAt = (pointer) => {
      const time = timeAt(pointer);
      const row = Math.floor(pointer.offsetY / ROW_HEIGHT);
      let [nearest, least] = [null, (4 * this.span) / this.width];
      for (const event of events) {
        const distance = Math.max(event.onset - time, time - event.offset, 0);
        if (event.row === row && distance <= least) [nearest, least] = [event, distance];
      }
      return nearest;
    };
    let drag = null;
    canvas.onpointerdown = (pointer) => {
      canvas.setPointerCapture(pointer.pointerId);
      drag = { x: pointer.clientX, from: this.from, moved: false, edit: this.onGrab(canvas, timeAt(pointer)) };
    };
    canvas.onpointermove = (pointer) => {
      if (!drag || !pointer.buttons) {
        canvas.title = eventAt(pointer)?.description ?? clock(timeAt(pointer) + (this.data.origin ?? 0));
        return;
      }
      drag.moved ||= Math.abs(pointer.clientX - drag.x) > 4;
      if (drag.moved && drag.edit) drag.edit(timeAt(pointer), false);
      else if (drag.moved) this.show(drag.from - ((pointer.clientX - drag.x) / this.width) * this.span, this.span);
    };
    canvas.onpointerup = (pointer) => drag?.moved && drag.edit?.(timeAt(pointer), true);
    canvas.onclick = (pointer) => drag?.moved || this.onClick(eventAt(pointer), timeAt(pointer));
    canvas.onwheel = (wheel) => {
      wheel.preventDefault();
      const pixels = wheel.deltaMode ? 30 : 1;
      if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
        this.show(this.from + ((wheel.deltaX * pixels) / this.width) * this.span, this.span);
      } else {
        this.zoom(Math.exp((wheel.deltaY * pixels) / 300), wheel.offsetX / this.width);
      }
    };
  }

  show(from, span) {
    this.span = Math.min(span, this.data.extent);
    this.from = Math.max(0, Math.min(from, this.data.extent - this.span));
    this.redraw();
  }

  zoom(factor, anchor = 0.5) {
    const span = Math.max(this.span * factor, 0.5);
    this.show(this.from + anchor * (this.span - span), span);
  }

  // Brings an event into view, large enough to see.
  reveal(event) {
    const fits = event.duration < this.span && event.duration > this.span / 100;
    const span = fits ? this.span : Math.max(event.duration * 5, 1);
    if (fits && event.onset >= this.from && event.offset <= this.from + span) this.redraw();
    else this.show((event.onset + event.offset - span) / 2, span);
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      const scale = this.width / this.span;
      const x = (time) => (time - this.from) * scale;
      this.drawAxis(this.pen("axis"), x);
      this.drawSpectrogram(this.pen("spectrogram"), x);
      for (const lane of this.data.lanes) this.drawLane(this.pen(lane.kind), x, lane.events);
      this.drawOverview(this.pen("overview"));
    });
  }

  pen(id) {
    const canvas = byId(id);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    return pen;
  }

  drawAxis(pen, x) {
    const least = (90 * this.span) / this.width;
    const steps = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];
    const step = steps.find((seconds) => seconds >= least) ?? 3600 * Math.ceil(least / 3600);
    pen.fillStyle = "#5f6b7e";
    for (let tick = Math.ceil(this.from / step); tick * step < this.from + this.span; tick++) {
      pen.fillRect(x(tick * step), 4, 1, 16);
      pen.fillText(clock(tick * step + (this.data.origin ?? 0), step < 1 ? 2 : 0), x(tick * step) + 5, 14);
    }
  }

  drawSpectrogram(pen, x) {
    const { columnSeconds, tileColumns } = this.data;
    const height = pen.canvas.clientHeight;
    pen.imageSmoothingQuality = "high";
    this.tiles.forEach((tile, number) => {
      const begin = number * tileColumns * columnSeconds;
      const [left, right] = [Math.floor(x(begin)), Math.ceil(x(begin + tile.width * columnSeconds))];
      if (tile.complete && right > 0 && left < this.width) pen.drawImage(tile, left, 0, right - left, height);
    });
    if (!this.chosen) return;
    pen.strokeStyle = "#fff";
    pen.strokeRect(x(this.chosen.onset), -1, x(this.chosen.offset) - x(this.chosen.onset), height + 2);
  }

  drawLane(pen, x, events) {
    const end = this.width;
    for (const event of events) {
      if (event.offset < this.from || event.onset > this.from + this.span) continue;
      const [left, top] = [Math.max(x(event.onset), -4), event.row * ROW_HEIGHT + 1];
      const [width, height] = [Math.max(Math.min(x(event.offset), end + 4) - left, 2), ROW_HEIGHT - 2];
      pen.globalAlpha = event.filteredOut ? 0.15 : 1;
      pen.fillStyle = event.colour;
      pen.fillRect(left, top, width, height);
      pen.fillStyle = ERROR_COLOUR;
      if (event.error) pen.fillRect(left, top + height - 5, width, 5);
      pen.strokeStyle = pen.fillStyle = "#1b2230";
      if (event === this.chosen) pen.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
      if (width < 30) continue;
      pen.save();
      pen.beginPath();
      pen.rect(left, top, width - 3, height);
      pen.clip();
      pen.fillText(event.label, Math.max(left, 0) + 4, top + 15);
      pen.restore();
    }
  }

  drawOverview(pen) {
    const scale = this.width / this.data.extent;
    for (const event of this.data.lanes[0].events.filter((event) => !event.filteredOut)) {
      pen.fillStyle = event.colour;
      pen.fillRect(event.onset * scale, 7, Math.max(event.duration * scale, 1), 10);
    }
    pen.strokeStyle = "#2f62d8";
    pen.lineWidth = 2;
    pen.strokeRect(this.from * scale + 1, 1, Math.max(this.span * scale - 2, 2), 22);
  }

  markTime(time) {
    const playhead = byId("playhead");
    const share = (time - this.from) / this.span;
    playhead.hidden = time === null || share < 0 || share > 1;
    playhead.style.left = `${byId("axis").offsetLeft + share * this.width}px`;
  }
}
