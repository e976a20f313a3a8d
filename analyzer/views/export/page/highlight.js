// Colours a line of source by itself, which is enough to read it by: it parses nothing.

import { element } from "./dom.js";

const KEYWORDS =
  "auto bool break case catch char class const constexpr continue default delete do double else " +
  "enum extern float fn for goto if impl inline int let long loop match mut namespace new pub " +
  "return short sizeof static struct switch template throw try typedef typename union unsigned " +
  "using void volatile while";

const PYTHON_KEYWORDS =
  "and as async await break class continue def del elif else except finally for from if import " +
  "in is lambda not or pass raise return try while with yield";

const TOKEN_CLASSES = ["", "comment", "literal", "keyword"];
const TOKEN = new RegExp(
  [
    /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$))/.source,
    /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\b\d[\w.]*)/.source,
    `(^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)`,
  ].join("|"),
);

const PYTHON_TOKEN = new RegExp(
  [
    /(#.*)/.source,
    /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b\d[\w.]*)/.source,
    `\\b(${PYTHON_KEYWORDS.replaceAll(" ", "|")})\\b`,
  ].join("|"),
);

/**
 * @param {string} line
 * @param {string} path of its file
 */
export function highlighted(line, path) {
  // Splitting gives the plain text, then what each group caught, and so on.
  return line.split(path.endsWith(".py") ? PYTHON_TOKEN : TOKEN).flatMap((text, index) => {
    const className = TOKEN_CLASSES[index % TOKEN_CLASSES.length];
    return !text ? [] : [className ? element("span", className, text) : text];
  });
}
