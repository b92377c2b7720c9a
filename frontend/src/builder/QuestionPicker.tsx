import { Radio } from "@mantine/core";
import type { Question } from "../form/fields";
import { QUESTIONS } from "./draft";
import classes from "./QuestionPicker.module.css";

/** Looks like a segmented control, which cannot take two rows. */
export function QuestionPicker({ value, onChange }: { value: Question; onChange: (question: Question) => void }) {
  return (
    <Radio.Group label="Question" value={value} onChange={(question) => onChange(question as Question)}>
      <div className={classes.choices}>
        {Object.entries(QUESTIONS).map(([question, { short, title }]) => (
          <Radio.Card key={question} value={question} title={title} className={classes.choice}>
            {short}
          </Radio.Card>
        ))}
      </div>
    </Radio.Group>
  );
}
