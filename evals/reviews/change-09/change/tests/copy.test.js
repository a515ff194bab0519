const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Cart } = require("../cart.js");

test("a copy is a cart of its own", () => {
  const cart = new Cart();
  cart.add("tea", 300);
  cart.applyCoupon(50);
  const copy = cart.copy();
  copy.add("jam", 200);
  assert.deepEqual([cart.total(), copy.total()], [250, 450]);
});
