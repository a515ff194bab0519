const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Cart } = require("../cart.js");

test("a quantity can be set", () => {
  const cart = new Cart();
  cart.add("tea", 300);
  cart.setQuantity("tea", 3);
  assert.equal(cart.total(), 900);
  cart.setQuantity("tea", 0);
  assert.throws(() => cart.setQuantity("tea", 1), RangeError);
});
