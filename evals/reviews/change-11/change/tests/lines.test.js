const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Cart } = require("../cart.js");

test("lines are listed in order", () => {
  const cart = new Cart();
  cart.add("tea", 300);
  cart.add("jam", 200);
  cart.add("tea", 300);
  assert.deepEqual(cart.lines(), [
    { name: "tea", price: 300, quantity: 2 },
    { name: "jam", price: 200, quantity: 1 },
  ]);
});
