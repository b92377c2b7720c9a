/** Sorting chosen files into images, and images to subjects. */

const SUFFIX = /\.(nii|hdr|img|head|brik)(\.gz)?$/i;

/** In order of name. The two files of a pair, such as HEAD and BRIK, are one image. */
export function imagesAmong(files: File[]): File[][] {
  const inOrder = files.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return [...Map.groupBy(inOrder, ({ name }) => name.replace(SUFFIX, "")).values()];
}

const words = (name: string) =>
  ` ${name
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .join(" ")} `;

/** The one subject whose name stands in a file's name. So sub-1 is not in sub-10_V1.nii. */
export function subjectNamedIn<Subject extends { name: string }>(fileName: string, subjects: Subject[]) {
  const named = subjects.filter(({ name }) => words(fileName).includes(words(name)));
  return named.length === 1 ? named[0] : undefined;
}
