// Figures as the report prints them. An undefined figure is a dash.

const minus = text => text.replace(/^-(?=[0.]*$)/, "").replace("-", "−");

export const fixed = (value, digits) => value == null ? "–" : minus(value.toFixed(digits));
export const signed = (value, digits) => (Number(value.toFixed(digits)) > 0 ? "+" : "") + fixed(value, digits);
export const percent = (value, digits = 1) => value == null ? "–" : `${fixed(100 * value, digits)}%`;
export const whole = value => Math.round(value).toLocaleString("en-US");
export const exact = value => value == null ? "–" : minus(String(value));
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const title = name => name[0].toUpperCase() + name.slice(1).replace(/[_-]/g, " ");

/** Read a typed number. Return null for anything else, and for a comma, which could be either mark. */
export function typedNumber(text) {
  const plain = text.normalize("NFKC").trim().replace("−", "-");
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : null;
}
