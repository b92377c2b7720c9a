import { Typography } from "@mantine/core";
import { Link } from "@tanstack/react-router";
import Markdown, { type Components } from "react-markdown";
import rehypeSlug from "rehype-slug";
import remarkGfm from "remark-gfm";
import classes from "./Article.module.css";
import { IMAGE_URLS } from "./content";

const COMPONENTS: Components = {
  a({ href = "", children }) {
    const [, page, hash] = href.match(/^([\w-]+)\.md(?:#(.+))?$/) ?? [];
    if (!page) return <a href={href}>{children}</a>;
    return (
      <Link to="/manual/$page" params={{ page }} hash={hash}>
        {children}
      </Link>
    );
  },
  img: ({ src = "", alt }) => <img src={IMAGE_URLS.get(src)} alt={alt} />,
};

export function Article({ markdown }: { markdown: string }) {
  return (
    <Typography className={classes.article}>
      <Markdown remarkPlugins={[remarkGfm]} rehypePlugins={[rehypeSlug]} components={COMPONENTS}>
        {markdown}
      </Markdown>
    </Typography>
  );
}
