/** From the server's JSON Schema of an analysis to a flat list of form fields, and back to the settings that apply. */

import { upperFirst } from "@mantine/hooks";

type Depth = "basic" | "usual" | "advanced";
export type Question = "classes" | "contexts" | "values" | "distances" | "effects";
export type Settings = Record<string, unknown>;
export type Selector = Record<string, string[]>;
type Path = (string | number)[];

export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  const?: string;
  enum?: (string | number)[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  discriminator?: { propertyName: string };
  properties?: Record<string, Schema>;
  "x-depth"?: Depth;
  "x-section"?: string;
  "x-sections"?: Record<string, string>;
  "x-defaults"?: Record<string, Settings>;
  "x-item"?: string;
  "x-upload"?: string;
  "x-control"?: Control | "tuning";
  "x-when"?: Record<string, unknown[]>;
  "x-crosses"?: boolean;
  "x-settles"?: string;
  "x-predicts"?: string;
  "x-options"?: Record<string, string>;
  "x-option-help"?: Record<string, string>;
  "x-option-predicts"?: Record<string, string[]>;
  "x-presets"?: Record<string, Record<string, Settings>>;
}

export interface Option {
  value: string;
  label: string;
  help?: string;
}

/** A `kind` brings its own fields, a `group` switches its fields on, and `stages` adds a kind to a list. */
type Control =
  | "kind"
  | "group"
  | "stages"
  | "choice"
  | "choices"
  | "switch"
  | "text"
  | "number"
  | "numbers"
  | "range"
  | "column"
  | "columns"
  | "selector"
  | "image"
  | "map"
  | "images"
  | "names"
  | "rois"
  | "rdm"
  | "source"
  | "patterns"
  | "none";

export interface Field {
  control: Control;
  path: Path;
  label: string;
  help: string;
  depth: Depth;
  section: string;
  value: unknown;
  options: Option[];
  isOptional: boolean;
  /** Of a `choice`: its values are numbers, which its options have as text. */
  isNumeric?: boolean;
  /** Of a `kind` and of `stages`: the key that names the kind. */
  discriminator?: string;
  /** Of `stages`: what one is called, if not a stage. */
  item?: string;
  /** Of `stages`: what kind of file adds some. */
  upload?: string;
  /** The code of the finding that this switch acknowledges. */
  settles?: string;
}

type Place = Pick<Field, "path" | "depth" | "section">;

const NO_KIND = "none";

export const predictsOf = (question: Question) => (question === "contexts" ? "classes" : question);

export function fieldsOf(root: Schema, settings: Settings, question: Question): Field[] {
  const answer = predictsOf(question);
  const suits = (predicts?: string | string[]) => !predicts || [predicts].flat().includes(answer);
  const hasContexts = question !== "classes" && question !== "effects";

  function resolve({ anyOf, ...schema }: Schema): Schema {
    const own = { ...anyOf?.[0], ...schema };
    return { ...root.$defs?.[own.$ref?.split("/").pop() ?? ""], ...own };
  }

  function ofGroup(group: Schema, values: Settings, { path, depth, section }: Place): Field[] {
    const properties = group.properties ?? {};
    const applies = (name: string): boolean => {
      const { "x-when": when = {}, "x-predicts": predicts, "x-crosses": crosses } = properties[name] ?? {};
      const isMet = ([other, allowed]: [string, unknown[]]) =>
        applies(other) && allowed.includes(values[other] ?? properties[other]?.default ?? null);
      return suits(predicts) && (!crosses || hasContexts) && Object.entries(when).every(isMet);
    };
    return Object.entries(properties)
      .filter(([name, schema]) => schema.const === undefined && applies(name))
      .flatMap(([name, schema]) => {
        const crossing = schema["x-crosses"] && (question === "contexts" ? "basic" : "advanced");
        const place = { path: [...path, name], depth: crossing || schema["x-depth"] || depth, section };
        return ofSetting(schema, values[name], place);
      });
  }

  function ofKind(
    schema: Schema,
    given: Settings | undefined,
    field: Omit<Field, "control">,
    mayLack = false,
  ): Field[] {
    const discriminator = schema.discriminator?.propertyName ?? "";
    const variants = (schema.oneOf ?? []).map(resolve).filter((variant) => suits(variant["x-predicts"]));
    const kindOf = (variant: Schema) => variant.properties?.[discriminator]?.const ?? "";
    const named = variants.find((variant) => kindOf(variant) === given?.[discriminator]);
    const chosen = named ?? variants[0] ?? {};
    const options = variants.map((variant) => ({ value: kindOf(variant), label: variant.title ?? "" }));
    if (mayLack) options.unshift({ value: NO_KIND, label: "None" });
    if (mayLack && !named) return [{ ...field, control: "kind", discriminator, value: NO_KIND, options }];
    return [
      { ...field, control: "kind", discriminator, value: kindOf(chosen), help: chosen.description ?? "", options },
      ...ofGroup(chosen, named && given ? given : {}, field),
    ];
  }

  function ofSetting(unresolved: Schema, given: unknown, place: Place): Field[] {
    const schema = resolve(unresolved);
    const usual = schema["x-defaults"]?.[answer];
    const value = usual ? { ...usual, ...(given as Settings) } : (given ?? schema.default ?? undefined);
    const isOptional = unresolved.default === null || typeof unresolved.default === "object";
    const wording = { label: schema.title ?? "", help: schema.description ?? "", settles: schema["x-settles"] };
    const field = { ...place, ...wording, value, isOptional, options: [] };
    const control = schema["x-control"];

    if (control === "tuning") return ofTuning(value as Settings, field);
    if (control) return [{ ...field, control }];
    if (schema.oneOf) return ofKind(schema, value as Settings, field, unresolved.default === null);
    if (schema.items?.oneOf) {
      const { items, "x-item": item, "x-upload": upload } = schema;
      const labelOf = (index: number) => `${item ? upperFirst(item) : `${field.label}, stage`} ${index + 1}`;
      const stages = (value as Settings[]).map((stage, index) =>
        ofKind(items, stage, { ...field, path: [...place.path, index], label: labelOf(index) }),
      );
      return [
        ...stages.flat(),
        { ...field, control: "stages", item, upload, discriminator: items.discriminator?.propertyName },
      ];
    }
    if (schema.properties) {
      // The settings of the question itself cannot be switched off.
      if (schema["x-predicts"]) return ofGroup(schema, (value ?? {}) as Settings, place);
      const inner = value ? ofGroup(schema, value as Settings, place) : [];
      return unresolved.default === null ? [{ ...field, control: "group" }, ...inner] : inner;
    }
    if (schema.type === "boolean") return [{ ...field, control: "switch" }];
    if (!schema.enum && (schema.type === "number" || schema.type === "integer"))
      return [{ ...field, control: "number" }];

    const names = (schema.items?.enum ?? schema.enum)?.map(String);
    if (!names) return [{ ...field, control: schema.items ? "numbers" : "text" }];
    const options = names
      .filter((name) => suits(schema["x-option-predicts"]?.[name]))
      .map((name) => ({
        value: name,
        label: schema["x-options"]?.[name] ?? name,
        help: schema["x-option-help"]?.[name],
      }));
    if (!schema.items) return [{ ...field, control: "choice", options, isNumeric: schema.type === "integer" }];
    const chosen = (value as string[]).filter((name) => options.some((option) => option.value === name));
    return [{ ...field, control: "choices", options, value: chosen }];
  }

  /** A list of values for each number of the chosen model. */
  function ofTuning(values: Settings, field: Omit<Field, "control">): Field[] {
    return ofSetting(root.properties?.model ?? {}, settings.model, { ...field, path: [] })
      .filter(({ control }) => control === "number")
      .map(({ path: [name = ""], label }) => ({
        ...field,
        control: "numbers",
        path: [...field.path, name],
        label: `${field.label}: ${label}`,
        value: values[name],
      }));
  }

  // What is to be learnt has no depth: it has controls of its own.
  const fields = Object.entries(root.properties ?? {}).flatMap(([name, schema]) => {
    const { "x-depth": depth, "x-when": when = {} } = schema;
    const section = schema["x-sections"]?.[answer] ?? schema["x-section"] ?? "";
    // Here `when` may also name the questions that a setting has no part in.
    const isRuledOut = Object.entries(when).some(([other, allowed]) => {
      const { "x-predicts": predicts, default: usual } = root.properties?.[other] ?? {};
      return predicts ? predicts === answer : !allowed.includes(settings[other] ?? usual);
    });
    const applies = depth && suits(schema["x-predicts"]) && !isRuledOut;
    return applies ? ofSetting(schema, settings[name], { path: [name], depth, section }) : [];
  });
  // Values to try take the place of the model's own.
  const tuned = fields.filter(({ path, value }) => path[0] === "tuning" && !isEmpty(value)).map(({ path }) => path[1]);
  return fields.filter(({ path }) => !(path[0] === "model" && tuned.includes(path[1])));
}

function withAt(group: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withAt((group as Settings | undefined)?.[key], rest, value);
  if (typeof key === "string") return { ...(group as Settings), [key]: inner };
  return ((group ?? []) as unknown[]).toSpliced(key, 1, ...(inner === undefined ? [] : [inner]));
}

/** Choosing a kind drops the settings of the former one, and `undefined` removes a stage. */
export function withValue(settings: Settings, field: Field, value: unknown, fields: Field[]): Settings {
  const isKind = field.control === "kind" && value !== undefined;
  // A kind that was only the default must be named before one of its settings is.
  const kinds = fields.filter(
    ({ control, path }) => control === "kind" && path.every((key, at) => key === field.path[at]),
  );
  const named = kinds.reduce(
    (all, kind) => withAt(all, [...kind.path, kind.discriminator ?? ""], kind.value),
    settings as unknown,
  );
  return withAt(named, field.path, isKind ? { [field.discriminator ?? ""]: value } : value) as Settings;
}

/** Only what the form shows, so that a hidden setting is remembered but has no effect. */
export function settingsOf(fields: Field[]): Settings {
  const entryOf = ({ control, value, isNumeric, discriminator = "" }: Field) => {
    if (control === "kind") return value === NO_KIND ? undefined : { [discriminator]: value };
    if (control === "group") return value && {};
    if (control === "selector")
      return Object.fromEntries(Object.entries(value as Selector).filter(([, all]) => all.length));
    if (control === "patterns") return value; // an empty list is not the default
    if (control === "stages" || isEmpty(value)) return undefined;
    // While they are typed, numbers such as "0.10" are text.
    return control === "number" || isNumeric
      ? Number(value)
      : control === "range"
        ? (value as unknown[]).map(Number)
        : value;
  };
  return fields.reduce((settings, field) => {
    const entry = entryOf(field);
    return entry === undefined ? settings : withAt(settings, field.path, entry);
  }, {} as unknown) as Settings;
}

/** An image setting is one id for all subjects, or one for each by name. */
export const imageOf = (value: unknown, subject: string) =>
  typeof value === "string" ? value : new Map(Object.entries((value ?? {}) as Record<string, string>)).get(subject);

const isEmpty = (value: unknown) => [value ?? ""].flat().every((one) => one === "");

/** A field that has no default, or was emptied. */
export const isUnfilled = ({ isOptional, value, control }: Field) =>
  isEmpty(value) ? !isOptional : (control === "number" || control === "range") && [value].flat().some(isNoNumber);

const isNoNumber = (typed: unknown) => typed === "" || Number.isNaN(Number(typed));
