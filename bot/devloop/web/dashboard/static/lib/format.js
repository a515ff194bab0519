// Writes numbers and times as people read them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

export const compact = (number) => COMPACT.format(number);
export const dollars = (number) => DOLLARS.format(number);
export const whole = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
/** Counts as the budget does, which leaves out the discounted part of the cached tokens. */
export const tokens = (usage) => usage.input_tokens + usage.output_tokens - usage.discounted_tokens;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function sum(usages) {
  const total = {
    requests: 0,
    input_tokens: 0,
    output_tokens: 0,
    cached_tokens: 0,
    discounted_tokens: 0,
    cost_usd: 0,
    unpriced_requests: 0,
  };
  for (const usage of usages) for (const name of Object.keys(total)) total[name] += usage[name];
  return total;
}

/** Says whether a cost is known. A model with no known price is not free. */
export const isPriced = (usage) => usage.requests === 0 || usage.unpriced_requests < usage.requests;

export function cost(usage) {
  if (!isPriced(usage)) return "unknown";
  if (usage.unpriced_requests) return `at least ${DOLLARS.format(usage.cost_usd)}`;
  return usage.cost_usd > 0 && usage.cost_usd < 0.005 ? "< $0.01" : DOLLARS.format(usage.cost_usd);
}

export function duration(milliseconds) {
  if (milliseconds < 950) return `${(Math.max(0, milliseconds) / 1000).toFixed(1)} s`;
  const seconds = Math.round(milliseconds / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const parts = [hours && `${hours} h`, minutes && `${minutes} min`, !hours && seconds % 60 && `${seconds % 60} s`];
  return parts.filter(Boolean).join(" ");
}

export function ago(moment) {
  const minutes = Math.floor((Date.now() - moment) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : moment.toLocaleDateString("en", { dateStyle: "medium" });
}

export function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff\s]+$/, "")}…` : text;
}

/** Writes a value as JSON, so that "1" and 1 can be told apart. */
export const json = (value) => JSON.stringify(value, null, 2);
