import { expect, test } from "vitest";
import { imagesAmong, subjectNamedIn } from "./imageFiles";

test("the files of a pair are one image, and numbers order by value", () => {
  const files = ["b10.nii.gz", "a+orig.HEAD", "b2.nii", "a+orig.BRIK.gz"].map((name) => new File([], name));
  const names = imagesAmong(files).map((image) => image.map(({ name }) => name));
  expect(names).toEqual([["a+orig.BRIK.gz", "a+orig.HEAD"], ["b2.nii"], ["b10.nii.gz"]]);
});

test("a file belongs to the one subject that it names in full", () => {
  const subjects = [{ name: "sub-1" }, { name: "sub-10" }];
  expect(subjectNamedIn("V1_Sub_10.nii", subjects)?.name).toBe("sub-10");
  expect(subjectNamedIn("sub-100_V1.nii", subjects)).toBeUndefined();
  expect(subjectNamedIn("sub-1_to_sub-10.nii", subjects)).toBeUndefined();
});
