import { useEffect, useState } from "react";

export default function HomePage() {
  const [titles, setTitles] = useState<string[]>([]);
  const load = async () => setTitles((await (await fetch("/api/notes")).json()).titles);
  useEffect(() => void load(), []);

  async function add(form: FormData) {
    await fetch(`/api/notes?title=${encodeURIComponent(String(form.get("title")))}`, { method: "POST" });
    await load();
  }

  return (
    <main>
      <h1>Notes</h1>
      <form action={add}>
        <input name="title" aria-label="Title" /> <input aria-label="Locked" disabled /> <button>Add</button>
      </form>
      <ul>{titles.map((title) => <li key={title}>{title}</li>)}</ul>
    </main>
  );
}
