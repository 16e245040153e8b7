import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { lastAddressOf } from "./place.ts";

interface PageProps {
  title: string;
  parent?: { name: string; address: string };
  badge?: ReactNode;
  summary?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badge, summary, actions, children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Muster`;
  }, [title]);
  return (
    <>
      <header className="page-head">
        <div>
          <div className="page-title">
            {parent && <Link href={lastAddressOf(parent.address)}>{parent.name}</Link>}
            <h1>{title}</h1>
            {badge}
          </div>
          {summary && <p className="muted">{summary}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </>
  );
}

interface PanelProps {
  title: string;
  note?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, note, actions, children }: PanelProps): ReactNode {
  return (
    <section className="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span className="muted">{note}</span>}
        {actions && <div className="row push">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** A fact with no value is left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ReactNode>> }): ReactNode {
  const known = Object.entries(facts).filter(([, value]) => value === 0 || value);
  return (
    <dl className="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Tags({ tags }: { tags: readonly string[] }): ReactNode {
  return (
    <ul className="tags">
      {tags.map((tag) => (
        <li key={tag}>{tag}</li>
      ))}
    </ul>
  );
}

export function pairsOf(values: Readonly<Record<string, string>> = {}): string[] {
  return Object.entries(values).map(([key, value]) => `${key}=${value}`);
}

export interface LegendEntry {
  name: string;
  /** The CSS class of the entry's swatch. */
  kind?: string;
  colour?: string;
  value?: string;
}

export function Legend({ entries }: { entries: readonly LegendEntry[] }): ReactNode {
  return (
    <ul className="legend">
      {entries.map(({ name, kind = "", colour, value }) => (
        <li key={`${kind}/${name}`}>
          <i className={`swatch ${kind}`} style={{ color: colour }} />
          {name} {value && <b>{value}</b>}
        </li>
      ))}
    </ul>
  );
}
