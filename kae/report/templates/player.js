// Plays any span of a recording that is stored as separate pieces, decoding each just before it is due.
class Player {
  constructor(data, onEnd) {
    this.data = data;
    this.onEnd = onEnd;
    this.run = null;
  }

  get position() {
    const run = this.run;
    return run && (run.zero === null ? run.from : Math.max(run.from, this.context.currentTime - run.zero));
  }

  // Browsers slow a sound down by straight lines between its samples, which adds false high tones.
  get smoothed() {
    if (!this.filter) {
      this.filter = new BiquadFilterNode(this.context, { type: "lowpass", frequency: 7000 });
      this.filter.connect(this.context.destination);
    }
    return this.filter;
  }

  stop() {
    for (const source of this.run?.sources ?? []) source.stop();
    this.run = null;
  }

  async play(from, to) {
    this.stop();
    this.context ??= new AudioContext();
    const run = (this.run = { from, zero: null, sources: new Set() });
    let problem = "";
    try {
      await this.context.resume();
      await this.schedule(run, Math.min(to, this.data.duration));
    } catch (error) {
      problem = error.message;
    }
    await Promise.all([...run.sources].map((source) => source.finished));
    if (this.run !== run) return;
    this.run = null;
    this.onEnd(problem);
  }

  async schedule(run, to) {
    const { pieces, pieceSeconds } = this.data;
    if (run.from >= to) throw new Error("This lies past the end of the recording.");
    let previous = null;
    for (let number = Math.floor(run.from / pieceSeconds); number * pieceSeconds < to; number++) {
      if (!pieces[number]) throw new Error("The sound of this part was left out, to keep the page small.");
      const [opus, speed] = pieces[number]; // it is stored so many times too fast
      const bytes = Uint8Array.from(atob(opus), (character) => character.charCodeAt(0));
      const buffer = await this.context.decodeAudioData(bytes.buffer);
      if (this.run !== run) return;
      run.zero ??= this.context.currentTime + 0.05 - run.from;
      const begin = number * pieceSeconds;
      const start = Math.max(run.from, begin);
      const source = new AudioBufferSourceNode(this.context, { buffer, playbackRate: 1 / speed });
      source.connect(speed > 1 ? this.smoothed : this.context.destination);
      source.finished = new Promise((resolve) => (source.onended = resolve)).then(() => run.sources.delete(source));
      source.start(run.zero + start, (start - begin) / speed, (Math.min(to, begin + pieceSeconds) - start) / speed);
      run.sources.add(source);
      await previous?.finished;
      previous = source;
    }
  }
}
