const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Cart } = require("../cart.js");

test("a coupon comes off the total", () => {
  const cart = new Cart();
  cart.add("tea", 300, 2);
  cart.applyCoupon(100);
  assert.equal(cart.total(), 500);
});
