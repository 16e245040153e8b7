const SURROUNDINGS = ".page-head, tbody, .panel, dialog, main";

/**
 * A ref for a control that may leave the page while it, or its dialog, has the focus. The focus then goes to what the
 * control was in, and not to another control, which a key that is still held down would press.
 */
export function keepFocusNear(control: HTMLElement | null): () => void {
  return () => {
    if (!control) return;
    const { activeElement } = document;
    const dialog = control.nextElementSibling;
    if (activeElement !== control && !(dialog instanceof HTMLDialogElement && dialog.contains(activeElement))) return;
    const around: HTMLElement[] = [];
    for (let each = control.parentElement; each; each = each.parentElement)
      if (each.matches(SURROUNDINGS)) around.push(each);
    queueMicrotask(() => {
      const nearest = around.find(({ isConnected }) => isConnected);
      nearest?.setAttribute("tabindex", "-1");
      nearest?.focus({ preventScroll: true });
    });
  };
}
