import { TextInput } from "@mantine/core";
import { useState } from "react";
import { parseNumbers } from "./numbers";

interface Props {
  label: string;
  description: string;
  value: (number | string)[];
  onChange: (value: (number | string)[]) => void;
}

export function NumbersInput({ value, onChange, ...wording }: Props) {
  // What is being typed, which may end in a separator.
  const [typed, setTyped] = useState<string>();
  const unclear = value.find((entry) => typeof entry === "string");
  return (
    <TextInput
      {...wording}
      placeholder="Numbers, with spaces between them"
      value={typed ?? value.join("  ")}
      error={unclear && `“${unclear}” is not a clear number. Use a decimal point, and spaces between numbers.`}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(parseNumbers(target.value));
      }}
      onBlur={() => setTyped(undefined)}
    />
  );
}
