/** What is no number stays text. So does "1,5", which could be one number or two; "0,5" can only be one. */
export function parseNumbers(text: string): (number | string)[] {
  const entries = text.split(/,?\s+|;|,$/).filter(Boolean);
  return entries.map((entry) => {
    const number = Number(entry.replace(/^0,(?=\d+$)/, "0."));
    return Number.isFinite(number) ? number : entry;
  });
}
