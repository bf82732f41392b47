// Turn formulas into SVG, for `tictac_maths.py`. The argument is the path of MathJax's node-main.js.

/* global Deno */
import { createRequire } from "node:module";

let fault;
const MathJax = await createRequire(import.meta.url)(Deno.args[0]).init({
  loader: { load: ["input/tex-full", "output/svg", "a11y/assistive-mml"] },
  tex: {
    packages: { "[-]": ["noundefined", "noerrors"] }, // which would hide a mistake
    formatError: (jax, error) => {
      fault = error.message;
      return jax.formatError(error);
    },
  },
  svg: { fontCache: "none" },
});

const { adaptor } = MathJax.startup;
const [formulas, faults] = [[], []];
for (const [tex, display] of await new Response(Deno.stdin.readable).json()) {
  fault = null;
  formulas.push(adaptor.outerHTML(MathJax.tex2svg(tex, { display })));
  faults.push(fault);
}
const css = adaptor.textContent(MathJax.svgStylesheet());
console.log(JSON.stringify({ formulas, faults, css }));
