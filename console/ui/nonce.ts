/** The nonce that a library's style sheets must carry under the page's security policy. */
export const STYLE_NONCE = document.querySelector<HTMLElement>("meta[name=style-nonce]")?.nonce ?? "";
