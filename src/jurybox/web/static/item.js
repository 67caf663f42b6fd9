// One answer under review: its two panes, its chosen claim, and what the reviewer has said of it.

export class Item {
  #claims;
  #chosen;

  constructor(element) {
    Object.assign(this, JSON.parse(element.dataset.item));
    [this.article, this.sources] = element.children;
    this.title = this.article.querySelector(".asked").textContent.replace(/^(.{60}).+/su, "$1…");
    this.decided = this.decision();
    this.#claims = [...new Set(this.#pieces().map((piece) => Number(piece.dataset.claim)))];
    this.choose(this.#claims[0]);
  }

  get hasClaims() {
    return this.#claims.length > 0;
  }

  get verdicts() {
    return this.article.querySelector(".verdicts");
  }

  decision() {
    return { value: this.value, note: this.note, marked: [...this.marked] };
  }

  restore(decision) {
    Object.assign(this, structuredClone(decision));
    this.#draw();
  }

  choose(claim) {
    this.#chosen = claim;
    this.#draw();
  }

  step(by) {
    this.choose(this.#claims[this.#claims.indexOf(this.#chosen) + by] ?? this.#chosen);
    this.article.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }

  toggleMark() {
    if (!this.hasClaims) return;
    const others = this.marked.filter((claim) => claim !== this.#chosen);
    this.marked = others.length < this.marked.length ? others : [...others, this.#chosen];
    this.#draw();
  }

  #pieces() {
    return [...this.article.querySelectorAll("[data-claim]")];
  }

  #draw() {
    if (!this.hasClaims) return;
    for (const piece of this.#pieces()) {
      piece.classList.toggle("chosen", Number(piece.dataset.claim) === this.#chosen);
      piece.classList.toggle("wrong", this.marked.includes(Number(piece.dataset.claim)));
    }
    for (const pane of this.sources.querySelectorAll("[data-sources]")) pane.hidden = Number(pane.dataset.sources) !== this.#chosen;
    this.sources.querySelector(".claim-number").textContent = this.#chosen + 1;
    this.sources.querySelector("[data-action=mark]").ariaPressed = this.marked.includes(this.#chosen);
  }
}
