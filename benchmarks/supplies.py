"""The same news articles offered through each type of source, on loopback and on disk."""

import csv
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from html import escape

from tests.support.feeds import HOUR, conditional, dated, entry, page, rss
from tests.support.search_services import Hit, SearXNG
from tests.support.web import Reply


class Supply:
    """Each method in `TYPES` gives a job's `sources` for these rows, which have a `title` and a `text`."""

    TYPES = (
        "feed",
        "opml",
        "page",
        "watch",
        "search",
        "hackernews",
        "arxiv",
        "github",
        "folder",
        "sql",
        "loader",
    )

    def __init__(self, web, folder, rows):
        self.web, self.place, self.at = web, folder, datetime.now(UTC) - HOUR
        self.rows = [
            (
                row["title"],
                row["text"],
                web.add(f"/a/{number}", page(escape(row["text"]), escape(row["title"]), dated(self.at))),
            )
            for number, row in enumerate(rows)
        ]
        self.has_changed = False
        """Whether the watched page shows the articles yet."""
        folder.mkdir(parents=True)

    def _feed(self, name, rows):
        entries = (entry(title, url, self.at) for title, _, url in rows)
        return self.web.add(f"/{name}.xml", conditional(rss(*entries)))

    def feed(self):
        return [self._feed("feed", self.rows)]

    def opml(self):
        feeds = (self._feed(f"feed-{at}", self.rows[at : at + 5]) for at in range(0, len(self.rows), 5))
        outlines = "".join(f'<outline type="rss" xmlUrl="{url}"/>' for url in feeds)
        (self.place / "feeds.opml").write_text(f"<opml><body>{outlines}</body></opml>")
        return [str(self.place / "feeds.opml")]

    def page(self):
        return [{"type": "page", "url": url} for _, _, url in self.rows]

    def watch(self):
        def listing(_):
            shown = self.rows if self.has_changed else self.rows[::2]
            return page("</p><p>".join(escape(text) for _, text, _ in shown))

        return [{"type": "watch", "url": self.web.add("/watched", listing)}]

    def search(self):
        service = SearXNG(self.web, [Hit(url, title, self.at) for title, _, url in self.rows])
        return [service.source | {"query": "news", "max_results": len(self.rows)}]

    def _service(self, type, **keys):
        return [{"type": type, "url": self.web.url(), "max_results": len(self.rows), **keys}]

    def hackernews(self):
        hits = [
            {"objectID": number, "title": title, "url": url, "created_at_i": int(self.at.timestamp())}
            for number, (title, _, url) in enumerate(self.rows)
        ]

        def answer(request):
            size, number = int(request.query["hitsPerPage"]), int(request.query["page"])
            return {"hits": hits[number * size :][:size], "nbPages": -(-len(hits) // size)}

        self.web.add("/api/v1/search_by_date", answer)
        return self._service("hackernews", query="news")

    def arxiv(self):
        papers = [
            f"<entry><id>{url}</id><title>{escape(title)}</title><summary>{escape(text)}</summary>"
            f"<published>{self.at.isoformat()}</published></entry>"
            for title, text, url in self.rows
        ]

        def answer(request):
            shown = papers[int(request.query["start"]) :][: int(request.query["max_results"])]
            return f"<feed><totalResults>{len(papers)}</totalResults>{''.join(shown)}</feed>"

        self.web.add("/api/query", answer)
        return self._service("arxiv", query="cs.CL")

    def github(self):
        published = self.at.isoformat()
        releases = [
            {
                "tag_name": f"v{number}.0",
                "name": title,
                "body": text,
                "html_url": url,
                "published_at": published,
            }
            for number, (title, text, url) in enumerate(self.rows)
        ]

        def answer(request):
            size, number = int(request.query["per_page"]), int(request.query["page"])
            link = {"Link": '<next>; rel="next"'} if number * size < len(releases) else {}
            return Reply(releases[(number - 1) * size :][:size], headers=link)

        self.web.add("/repos/example/news/releases", answer)
        return self._service("github", repo="example/news")

    def folder(self):
        (self.place / "inbox").mkdir()
        for number, (title, text, _) in enumerate(self.rows):
            (self.place / f"inbox/{number}.md").write_text(f"# {title}\n\n{text}", "utf-8")
        return [str(self.place / "inbox")]

    def sql(self):
        with closing(sqlite3.connect(self.place / "news.db")) as database, database:
            database.execute("create table news (id integer primary key, title, text, url, published)")
            rows = [(*row, self.at.isoformat()) for row in self.rows]
            database.executemany("insert into news values (null, ?, ?, ?, ?)", rows)
        url = f"sqlite:///{self.place / 'news.db'}"
        return [{"type": "sql", "url": url, "query": "select * from news", "cursor": "id"}]

    def loader(self):
        with (self.place / "news.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("title", "text", "url"), *self.rows])
        arguments = {"file_path": str(self.place / "news.csv"), "encoding": "utf-8"}
        return [{"type": "loader", "loader": "CSVLoader", "with": arguments}]
