const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Cart } = require("../cart.js");

test("a large coupon makes the cart free", () => {
  const cart = new Cart();
  cart.add("tea", 250);
  cart.applyCoupon(900);
  assert.equal(cart.total(), 0);
});

test("a coupon that comes first keeps its worth", () => {
  const cart = new Cart();
  cart.applyCoupon(500);
  assert.equal(cart.total(), 0);
  cart.add("pot", 800);
  assert.equal(cart.total(), 300);
});

test("removing an item leaves no debt", () => {
  const cart = new Cart();
  cart.add("pot", 800);
  cart.add("tea", 100);
  cart.applyCoupon(500);
  cart.remove("pot");
  assert.equal(cart.total(), 0);
});
