// Keeps a reviewer's hand filled with answers of the sample that nobody else has.

import { request } from "./http.js";

// One in view, and one ready. A larger hand would leave more gaps when its reviewer walks away.
const HAND = 2;

export class Dealer {
  hasFailed = false;
  #last = Promise.resolve();

  // What is dealt of the `items` is added to the `order`.
  constructor(url, items, order, isUnsaved) {
    Object.assign(this, { url, items, order, isUnsaved });
  }

  topUp() {
    return (this.#last = this.#last.catch(() => {}).then(() => this.#ask()));
  }

  async #ask() {
    const positions = (test) => this.order.filter(test).map((entry) => entry.position);
    const holding = positions((entry) => (entry.mine ? this.isUnsaved(entry) : !entry.deferred));
    const deferred = positions((entry) => !entry.mine && entry.deferred);
    const more = Math.max(HAND - positions((entry) => !entry.mine && !entry.deferred).length, 0);
    this.hasFailed = true;
    const { dealt, covered } = await request(this.url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ holding, deferred, more }),
    });
    this.hasFailed = false;
    const labelled = new Set(covered);
    for (const entry of this.items) entry.others = labelled.has(entry.position);
    for (const position of dealt) {
      // The sample may have grown, or its run gone on, since the page was loaded.
      let entry = this.items.find((each) => each.position === position);
      if (!entry) this.items.push((entry = { position, rank: this.items.length }));
      entry.dealt = true;
      if (!this.order.includes(entry)) this.order.push(entry);
    }
  }
}
