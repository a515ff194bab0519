const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Cart } = require("../cart.js");

test("a large coupon makes the cart free", () => {
  const cart = new Cart();
  cart.add("tea", 300);
  cart.applyCoupon(500);
  assert.equal(cart.total(), 0);
});
