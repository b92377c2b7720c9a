import type { Finding } from "../api/client";

/** Findings name an import option by its key in brackets. In the web interface, that becomes its control's label. */
export function labelOptions(findings: Finding[], labels: Map<string, string>): Finding[] {
  function replaceKey(text: string, key: string) {
    if (key === "files" || key.startsWith("entities")) return ""; // the sentence names the manifest or the entity
    return labels.has(key) ? ` (“${labels.get(key)}”)` : text;
  }
  return findings.map((finding) => ({
    ...finding,
    remedy: finding.remedy.replaceAll(/ \(([a-z_.]+)(?:: \w+)?\)/g, replaceKey),
  }));
}
