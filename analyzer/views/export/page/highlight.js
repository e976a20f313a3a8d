// Colours a line of source by itself, which is enough to read it by: it parses nothing.

import { element } from "./dom.js";

const KEYWORDS =
  "auto bool break case catch char class const constexpr continue default delete do double else " +
  "enum extern float fn for goto if impl inline int let long loop match mut namespace new pub " +
  "return short sizeof static struct switch template throw try typedef typename union unsigned " +
  "using void volatile while";

const TOKEN_CLASSES = ["", "comment", "literal", "keyword"];
const TOKEN = new RegExp(
  [
    /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$))/.source,
    /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\b\d[\w.]*)/.source,
    `(^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)`,
  ].join("|"),
);

/** @param {string} line */
export function highlighted(line) {
  // Splitting gives the plain text, then what each group caught, and so on.
  return line.split(TOKEN).flatMap((text, index) => {
    const className = TOKEN_CLASSES[index % TOKEN_CLASSES.length];
    return !text ? [] : [className ? element("span", className, text) : text];
  });
}
