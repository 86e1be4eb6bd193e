const PAGE_ROWS = 200;

// The list of events, which sorts and filters. Its filters also fade events on the timeline.
class Table {
  constructor(events, onChoose, onFilter) {
    Object.assign(this, { events, onChoose, onFilter, key: "onset", direction: 1, chosen: null });
    this.body = byId("events").tBodies[0];
    this.headings = [...byId("events").tHead.rows[0].cells];
    for (const heading of this.headings) heading.onclick = () => this.sortBy(heading.dataset.key);
    for (const id of ["label", "confidence", "errors"]) byId(id).oninput = () => this.refresh();
    byId("kind").oninput = () => this.chooseKind();
    byId("more").onclick = () => this.extend();
    this.chooseKind();
  }

  chooseKind() {
    const kinds = byId("kind").value ? [byId("kind").value] : ["effect", "reference"];
    this.ofKind = this.events.filter((event) => kinds.includes(event.kind));
    const labels = [...new Set(this.ofKind.map((event) => event.label))].sort();
    byId("label").replaceChildren(new Option("All", ""), ...labels.map((label) => new Option(label, label)));
    this.refresh();
  }

  sortBy(key) {
    const firstDirection = key === "confidence" || key === "duration" ? -1 : 1;
    this.direction = key === this.key ? -this.direction : firstDirection;
    this.key = key;
    this.refresh();
  }

  refresh() {
    const [label, least, errors] = [byId("label").value, byId("confidence").valueAsNumber, byId("errors").checked];
    for (const event of this.events) event.filteredOut = false;
    for (const event of this.ofKind) {
      event.filteredOut = (label && event.label !== label) || (event.confidence ?? 1) < least || (errors && !event.error);
    }
    const { key, direction } = this;
    const collator = new Intl.Collator(undefined, { numeric: true });
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    this.listed = this.ofKind
      .filter((event) => !event.filteredOut)
      .sort((a, b) => (a[key] === null) - (b[key] === null) || direction * compare(a[key] ?? "", b[key] ?? ""));
    for (const heading of this.headings) {
      heading.ariaSort = heading.dataset.key !== key ? null : direction > 0 ? "ascending" : "descending";
    }
    byId("least").value = least.toFixed(2);
    byId("count").textContent = `${this.listed.length} of ${this.ofKind.length}`;
    this.body.replaceChildren();
    this.extend();
    this.onFilter();
  }

  extend() {
    const shown = this.body.rows.length;
    for (const event of this.listed.slice(shown, shown + PAGE_ROWS)) {
      const row = this.body.insertRow();
      const times = [clock(event.onset), clock(event.offset), ...(event.timecodes ?? []), `${event.duration.toFixed(2)} s`];
      [event.label, event.kind, ...times, event.confidence?.toFixed(2), event.verdict].forEach((text, column) => {
        Object.assign(row.insertCell(), { textContent: text ?? "", className: this.headings[column].className });
      });
      row.style.setProperty("--colour", event.colour);
      row.classList.toggle("chosen", event === this.chosen);
      row.tabIndex = 0;
      row.onclick = () => this.onChoose(event);
      row.onkeydown = (press) => press.key === "Enter" && this.onChoose(event);
    }
    byId("more").hidden = this.body.rows.length === this.listed.length;
  }

  mark(event) {
    this.chosen = event;
    [...this.body.rows].forEach((row, index) => row.classList.toggle("chosen", this.listed[index] === event));
  }
}
