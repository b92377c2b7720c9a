export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDate(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.max(1, Math.floor(Math.log2(bytes || 1) / 10)));
  const size = (bytes / 1024 ** power).toLocaleString("en", { maximumFractionDigits: power > 1 ? 1 : 0 });
  return `${size} ${["", "kB", "MB", "GB", "TB"][power]}`;
}

/** Rounded as one would say it, since it is an estimate. */
export function formatDuration(seconds: number): string {
  if (seconds < 4.5) return "a few seconds";
  if (seconds < 57.5) return `about ${5 * Math.round(seconds / 5)} seconds`;
  if (seconds < 5400) return `about ${counted(Math.round(seconds / 60), "minute")}`;
  return `about ${counted(Math.round(seconds / 3600), "hour")}`;
}

export function formatNumber(value: number, decimals = 2): string {
  return String(Number(value.toFixed(decimals))).replace("-", "−");
}

/** Weights can be tiny, so small values keep two significant digits. */
export function formatScore(value: number | null | undefined, unit: string): string {
  if (value === null || value === undefined) return "undefined";
  const size = Math.abs(value);
  return formatNumber(value, size > 1e-12 && size < 0.1 ? 1 - Math.floor(Math.log10(size)) : 2) + unit;
}

export function formatP(p: number | null | undefined): string {
  return p === null || p === undefined ? "–" : p < 1e-5 ? p.toExponential(1) : String(Number(p.toPrecision(2)));
}

export function formatPosition(mm: number[]): string {
  return mm.map((value) => formatNumber(value, 1)).join(", ");
}
