// A shopping cart. Amounts are whole cents.
class Cart {
  #lines = new Map();
  #coupon = 0;

  add(name, price, quantity = 1) {
    if (!Number.isInteger(quantity) || quantity < 1) throw new RangeError("quantity must be a whole number from 1");
    const line = this.#lines.get(name);
    if (line) line.quantity += quantity;
    else this.#lines.set(name, { price, quantity });
  }

  remove(name) {
    this.#lines.delete(name);
  }

  // A cart has one coupon, which may be entered at any time. A later one replaces it.
  applyCoupon(amount) {
    this.#coupon = amount;
  }

  subtotal() {
    return [...this.#lines.values()].reduce((sum, line) => sum + line.price * line.quantity, 0);
  }

  total() {
    return this.subtotal() - this.#coupon;
  }
}

module.exports = { Cart };
