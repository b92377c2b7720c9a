export interface Selection {
  name: string;
  files: { path: string; file: File }[];
}

/** Name what was dropped or chosen, and give each file its path from the common directory. */
export function buildSelection(files: (File & { path?: string })[]): Selection {
  const entries = files
    .map((file) => ({ file, parts: (file.path ?? file.name).split("/").filter((part) => part && part !== ".") }))
    .filter(({ parts }) => !parts.slice(parts.length > 1 ? 1 : 0).some((part) => part.startsWith(".")));
  const [first] = entries;
  if (!first) throw new Error("That folder is empty. Choose the folder with the GLM results or the time series.");

  const [top = ""] = first.parts;
  const isOneDirectory = entries.every(({ parts }) => parts.length > 1 && parts[0] === top);
  const looseName = entries.length === 1 ? top.replace(/\.(zip|mat|glm|csv|tsv|xlsx)$/i, "") : "Uploaded files";
  return {
    name: isOneDirectory ? top : looseName,
    // Browsers list a directory in any order, but an upload resumes only if its declaration is the same.
    files: entries
      .map(({ file, parts }) => ({ file, path: parts.slice(isOneDirectory ? 1 : 0).join("/") }))
      .sort((a, b) => (a.path < b.path ? -1 : 1)),
  };
}
