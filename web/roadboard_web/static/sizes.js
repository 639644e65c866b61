// The same spelling as the server's `readable_size`.

const UNITS = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]];

export function readableSize(bytes) {
  const [unit, name] = UNITS.find(([least]) => bytes >= least) ?? [];
  if (!unit) return `${Math.floor(bytes)} bytes`;
  return `${(bytes / unit).toLocaleString("en", { maximumFractionDigits: 1, roundingMode: "halfEven" })} ${name}`;
}
