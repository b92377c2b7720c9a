import { expect, test } from "vitest";
import { fieldsOf, isUnfilled, settingsOf, withValue } from "./fields";
import { parseNumbers } from "./numbers";

const kinds = (...names) => ({
  discriminator: { propertyName: "kind" },
  oneOf: names.map((name) => ({ $ref: `#/$defs/${name}` })),
});
const schema = {
  $defs: {
    Svm: {
      title: "SVM",
      "x-predicts": "classes",
      properties: {
        kind: { const: "svm" },
        kernel: { title: "Kernel", enum: ["linear", "rbf"], default: "linear" },
        C: { type: "number", title: "C", default: 1, "x-depth": "advanced" },
        gamma: {
          anyOf: [{ type: "number" }, { type: "null" }],
          title: "Gamma",
          default: null,
          "x-when": { kernel: ["rbf"] },
        },
      },
    },
    Forest: {
      title: "Forest",
      description: "Many trees.",
      properties: { kind: { const: "forest" }, trees: { type: "integer", title: "Trees" } },
    },
  },
  properties: {
    classes: { title: "Classes" },
    model: { title: "Model", "x-depth": "usual", default: { kind: "svm" }, ...kinds("Svm", "Forest") },
    tuning: { title: "Try", "x-depth": "advanced", "x-control": "tuning", default: {} },
    stages: { title: "Stages", "x-depth": "advanced", default: [], items: kinds("Forest") },
  },
};

/** The settings after each field with that label has been given that value. */
function after(...changes) {
  return changes.reduce((settings, [label, value]) => {
    const fields = fieldsOf(schema, settings, "classes");
    return withValue(
      settings,
      fields.findLast((field) => field.label === label),
      value,
      fields,
    );
  }, {});
}
const sent = (settings, question = "classes") => settingsOf(fieldsOf(schema, settings, question));
const unfilled = (settings) =>
  fieldsOf(schema, settings, "classes")
    .filter(isUnfilled)
    .map(({ label }) => label);

test("defaults fill the form, and a field keeps its own depth", () => {
  expect(fieldsOf(schema, {}, "classes").map(({ label, value, depth }) => [label, value, depth])).toEqual([
    ["Model", "svm", "usual"],
    ["Kernel", "linear", "usual"],
    ["C", 1, "advanced"],
    ["Try: C", undefined, "advanced"],
    ["Stages", [], "advanced"],
  ]);
});

test("a model that the page has never heard of brings its own fields, and drops the other's", () => {
  const settings = after(["C", 5], ["Try: C", [1, 2]], ["Model", "forest"]);
  expect(sent(settings)).toEqual({ model: { kind: "forest" } });
  expect(unfilled(settings)).toEqual(["Trees"]);
});

test("a hidden setting is remembered, but not sent", () => {
  const changes = [
    ["Kernel", "rbf"],
    ["Gamma", "0.10"],
    ["Kernel", "linear"],
  ];
  expect(sent(after(...changes)).model).toEqual({ kind: "svm", kernel: "linear", C: 1 });
  expect(sent(after(...changes, ["Kernel", "rbf"])).model.gamma).toBe(0.1);
  expect(sent(after(...changes), "values")).toEqual({ model: { kind: "forest" } });
});

test("values to try replace the model's own", () => {
  expect(sent(after(["C", 5], ["Try: C", [1, 2]]))).toEqual({
    model: { kind: "svm", kernel: "linear" },
    tuning: { C: [1, 2] },
  });
});

test("stages are added and removed", () => {
  const two = [
    ["Stages", [{}, {}]],
    ["Trees", 7],
  ];
  expect(sent(after(...two)).stages).toEqual([{ kind: "forest" }, { kind: "forest", trees: 7 }]);
  expect(sent(after(...two, ["Stages, stage 1", undefined])).stages).toEqual([{ kind: "forest", trees: 7 }]);
});

test("zero is a value, but an emptied field is not", () => {
  expect([0, "", "-"].map((value) => unfilled(after(["C", value])))).toEqual([[], ["C"], ["C"]]);
});

test("a list of numbers is never guessed at", () => {
  expect(parseNumbers("0,1, 1;10  1e2,")).toEqual([0.1, 1, 10, 100]);
  expect(parseNumbers("1,5 0.1,1 x")).toEqual(["1,5", "0.1,1", "x"]);
});
