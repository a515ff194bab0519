import { expect, test } from "./fixtures.ts";

test("adds a note at an address that the page routes", async ({ page }) => {
  await page.request.post("/api/notes?title=a");
  await page.goto("/notes/1");
  await page.getByLabel("Title").fill("b");
  await page.getByRole("button", { name: "Add" }).click();
  await expect(page.getByRole("listitem")).toHaveText(["a", "b"]);
});

test("meets broken scripts", async ({ page }) => {
  await page.goto("/broken.html");
});

test("fills a disabled input", async ({ page }) => {
  await page.goto("/");
  await expect(page.getByLabel("Locked")).toBeVisible();
  expect(await (await page.request.get("/api/notes")).json()).toHaveProperty("titles", []);
  await page.getByLabel("Locked").fill("a", { timeout: 200 });
});
