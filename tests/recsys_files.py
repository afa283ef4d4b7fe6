"""Invented logs in the layouts of MIND, REES46 and Amazon."""

import gzip
import json
from datetime import datetime, timedelta

import numpy as np

TOPICS = ("gardens", "trains", "chess", "baking", "rowing", "comets")
START = datetime(2021, 3, 1, 9)
EVENTS = "event_time,event_type,product_id,category_id,category_code,brand,price,user_id,user_session"


def title(item):
    topic = TOPICS[item % len(TOPICS)]
    return f"{topic} {topic}{item // 6 % 4} notes{item % 7}"


def impression(number, history, slate, user=None, minute=None):
    when = START + timedelta(minutes=number if minute is None else minute)
    time = f"{when.month}/{when.day}/{when.year} {when.hour % 12 or 12}:{when:%M:%S} {'AP'[when.hour // 12]}M"
    return f"{number}\t{user or f'U{number}'}\t{time}\t{history}\t{slate}"


def impressions(count, seed=0):
    """Readers keep to one topic more often than not."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        topic = rng.integers(6)
        history = [
            6 * rng.integers(20) + (topic if rng.random() < 0.6 else rng.integers(6)) for _ in range(1 + number % 9)
        ]
        click = 6 * rng.integers(20) + topic
        slate = [f"N{item}-{int(item == click)}" for item in {click, *rng.choice(120, 14)}]
        rows.append(impression(number, " ".join(f"N{item}" for item in history), " ".join(slate)))
    return rows


def write_mind(folder, rows):
    folder.mkdir(exist_ok=True)
    news = [f"N{item}\t{TOPICS[item % 6]}\tpart{item % 4}\t{title(item)}\t\t\t[]\t[]" for item in range(120)]
    (folder / "news.tsv").write_text("\n".join(news) + "\n")
    (folder / "behaviors.tsv").write_text("\n".join(rows) + "\n")
    return folder


def event(session, second, action="view", product=1):
    time = START + timedelta(seconds=int(second))
    code = f"shop.{TOPICS[product % 6]}" if product % 5 else ""
    return f"{time} UTC,{action},{product},{9000000000000000001 + product % 6},{code},,9.5,{session},s-{session}"


def sessions(count, seed=0):
    """A cart makes a purchase likely. One late view keeps the log open past every horizon."""
    rng, rows = np.random.default_rng(seed), [event("late", 10**6)]
    for session in range(count):
        cart = rng.random() < 0.3
        actions = ["view", "view", "cart" if cart else "view", *["purchase"] * (rng.random() < (0.8 if cart else 0.1))]
        rows += [event(session, session + 20 * step, action, rng.integers(30)) for step, action in enumerate(actions)]
    return rows


def write_rees46(path, rows):
    path.write_text("\n".join([EVENTS, *rows]) + "\n")
    return path


def reviews(users, seed=0):
    """(user, item, day). A first user has tried everything, so that every item has a past."""
    rng, rows = np.random.default_rng(seed), [("first", item, 0) for item in range(90)]
    for user in range(users):
        items, days = rng.choice(90, 3 + user % 4, replace=False), 1 + np.sort(rng.choice(200, 6, replace=False))
        rows += [(f"A{user}", int(item), int(day)) for item, day in zip(items, days, strict=False)]
    return rows


def write_amazon(folder, rows, release):
    folder.mkdir(exist_ok=True)
    path = [["Beauty", TOPICS[item % 6], f"part{item % 4}"] for item in range(90)]
    log = [
        {"reviewerID": user, "asin": f"{item:04}", "unixReviewTime": 86400 * (16000 + day)} for user, item, day in rows
    ]
    meta = [repr({"asin": f"{n:04}", "title": f"{title(n)} &amp; more", "categories": [path[n]]}) for n in range(90)]
    if release == 2018:
        meta = [
            json.dumps({"asin": f"{n:04}", "title": f"<b>{title(n)}</b> & more", "category": path[n]})
            for n in range(90)
        ]
    if release == 2023:
        meta = [
            json.dumps({"parent_asin": f"{n:04}", "title": f"{title(n)} & more", "categories": path[n]})
            for n in range(90)
        ]
        log = [
            {
                "user_id": r["reviewerID"],
                "asin": "variant",
                "parent_asin": r["asin"],
                "timestamp": 1000 * r["unixReviewTime"],
                "title": "Nice",
            }
            for r in log
        ]
    (folder / "meta_Beauty.json.gz").write_bytes(gzip.compress("\n".join(meta).encode()))
    (folder / "reviews_Beauty.json").write_text("\n".join(map(json.dumps, log)))
    return folder
