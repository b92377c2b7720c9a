import { expect, test } from "vitest";
import { buildSelection } from "./selection";

const select = (...paths) => buildSelection(paths.map((path) => Object.assign(new File([], "any"), { path })));
const getPaths = (selection) => selection.files.map((file) => file.path);

test("a folder gives its name, and sorted paths without hidden files", () => {
  const selection = select("/glm/beta_0002.nii", "/glm/SPM.mat", "/glm/.DS_Store", "/glm/.git/HEAD", "/glm/a/b.nii");
  expect(selection.name).toBe("glm");
  expect(getPaths(selection)).toEqual(["SPM.mat", "a/b.nii", "beta_0002.nii"]);
});

test("a zip file gives its name", () => {
  const selection = select("./sub-01.ZIP");
  expect([selection.name, getPaths(selection)]).toEqual(["sub-01", ["sub-01.ZIP"]]);
});

test("several folders keep their names in the paths", () => {
  expect(getPaths(select("/run1/a.nii", "/run2/a.nii", "./samples.csv"))).toEqual([
    "run1/a.nii",
    "run2/a.nii",
    "samples.csv",
  ]);
});

test("an empty folder is refused", () => expect(() => select()).toThrow("empty"));
