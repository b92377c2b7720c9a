import { useHotkeys } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { answer, http, type Schemas } from "../api/client";
import type { Figure } from "../components/Plot";
import type { Settings } from "../form/fields";
import { rawBody } from "../upload/send";
import { type Cell, edited, emptyLike, type Fold, foldsOf, metaOf, type Tool } from "./designTable";

interface Options {
  subjectId: string;
  analysis: Settings;
  design: Settings;
  /** Only if it shows the present settings. */
  figure?: Figure;
  onChange: (design: Settings) => void;
}

/** What an edit changes of the design's settings. */
type Step = { table?: Fold[]; balance?: unknown };

export type DesignEditor = ReturnType<typeof useDesignEditor>;

export function useDesignEditor({ subjectId, analysis, design, figure, onChange }: Options) {
  const [isOpen, setOpen] = useState(false);
  const [tool, setTool] = useState<Tool>("test");
  const [history, setHistory] = useState<{ past: Step[]; future: Step[] }>({ past: [], future: [] });
  const [painted] = useState(() => new WeakSet<Fold[]>());
  const present: Step = { table: design.table as Fold[] | undefined, balance: design.balance };

  function commit(step: Step) {
    setHistory(({ past }) => ({ past: [...past, present], future: [] }));
    onChange({ ...design, ...step });
  }

  // Subsamples are folds like any other once they are spelt out, and must not be drawn from again.
  const spellOut = (table: Fold[]) =>
    commit({ table, balance: design.balance === "subsample" ? "weights" : design.balance });

  function change(edit: (folds: Fold[]) => Fold[]) {
    // A quick stroke comes before the figure of the last one, or of an undo.
    const folds = figure ? foldsOf(figure) : present.table && painted.has(present.table) && present.table;
    if (!folds) return;
    const table = edit(folds);
    painted.add(table);
    spellOut(table);
  }

  function travel(from: "past" | "future", to: "past" | "future") {
    const step = history[from].at(-1);
    if (!step) return;
    setHistory({ ...history, [from]: history[from].slice(0, -1), [to]: [...history[to], present] });
    onChange({ ...design, ...step });
  }
  const [undo, redo] = [() => travel("past", "future"), () => travel("future", "past")];
  useHotkeys([
    ["mod+Z", () => isOpen && undo()],
    ["mod+shift+Z", () => isOpen && redo()],
  ]);

  const path = { subject_id: subjectId };
  const transfer = useMutation({
    async mutationFn(file?: File) {
      if (file) {
        const params = { path, query: { name: file.name } };
        return spellOut(
          await answer(http.POST("/api/subjects/{subject_id}/design-folds", { params, ...rawBody(file) })),
        );
      }
      const request = { params: { path }, body: analysis as Schemas["Analysis"], parseAs: "blob" as const };
      const href = URL.createObjectURL(await answer(http.POST("/api/subjects/{subject_id}/design-table", request)));
      Object.assign(document.createElement("a"), { href, download: "design.tsv" }).click();
    },
  });

  return {
    isOpen,
    toggle: () => setOpen(!isOpen),
    isEdited: !!present.table,
    tool,
    setTool,
    paint: (shown: Figure, from: Cell, to: Cell) =>
      change((folds) => edited(folds, metaOf(shown).samples, tool, from, to)),
    addFold: () => change((folds) => [...folds, emptyLike(folds.findLast(({ reference }) => !reference))]),
    discard: () =>
      commit({ table: undefined, balance: history.past.findLast(({ table }) => !table)?.balance ?? design.balance }),
    undo: history.past.length > 0 ? undo : undefined,
    redo: history.future.length > 0 ? redo : undefined,
    transfer,
  };
}
