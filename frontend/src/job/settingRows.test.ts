import { expect, test } from "vitest";
import { differences } from "./settingRows";

const row = (key: string, text: string, value: unknown = text) => ({ key, label: key, text, value });

test("settings differ by their values, also where they read the same", () => {
  const first = [row("radius", "4"), row("model", "SVM"), row("image", "mask.nii", "id 1")];
  const second = [row("model", "SVM"), row("image", "mask.nii", "id 2"), row("pca", "Yes")];
  expect(differences(first, second)).toEqual([
    ["radius", "4", "–"],
    ["image", "mask.nii", "mask.nii (not the same)"],
    ["pca", "–", "Yes"],
  ]);
});
