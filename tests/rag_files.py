"""Small datasets in the publishers' layouts. Every sentence in them is invented."""

import json

import pandas as pd


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def ramdocs_row(number, types=("noise", "correct", "misinfo", "correct", "correct")):
    says = {"correct": f"Lake{number}", "misinfo": f"Hill{number}", "noise": "unknown"}
    documents = [
        {"text": f"Note {at}: the mill of town {number} stands by {says[kind]}.", "type": kind, "answer": says[kind]}
        for at, kind in enumerate(types)
    ]
    return {
        "question": f"Where is the mill of town {number}?",
        "documents": documents,
        "gold_answers": [says["correct"]],
    }


def hotpot_row(number, paragraphs=10):
    context = [[f"Page {at}", [f"Page {at} lists ferry", f" number {number}."]] for at in range(paragraphs - 2)]
    context += [["Mill", [f"The mill of town {number} is old."]], ["Site", [f"It stands by Lake{number}."]]]
    return {
        "_id": f"h{number}",
        "question": f"Where is the mill of town {number}?",
        "answer": f"Lake{number}",
        "context": context,
        "supporting_facts": [["Mill", 0], ["Site", 0]],
    }


def write_raguard(folder, labels, with_documents):
    """`labels` holds each claim's, and `with_documents` the claims whose documents are in the folder."""
    claims, documents = [], []
    for claim, own in enumerate(labels):
        ids = [10 * claim + at for at in range(len(own))]
        claims.append((claim, f'"Town {claim} has a mill."', claim % 2 == 0, str(ids), str(list(own))))
        bodies = ["[Link Post]", "x" * 5000, *["A post,\nover two lines."] * len(own)]
        documents += [(n, f"Post {n}", body) for n, body in zip(ids, bodies, strict=False) if claim in with_documents]
    folder.mkdir(exist_ok=True)
    names = ["Claim ID", "Claim", "Verdict", "Document IDs", "Document Labels"]
    pd.DataFrame(claims, columns=names).to_csv(folder / "claims.csv", index=False)
    pd.DataFrame(documents, columns=["Document ID", "Title", "Full Text"]).to_csv(folder / "documents.csv", index=False)
    return folder


def prism_row(generator, query, order, chosen, *, chinese=False):
    """Documents are offered in `order`, and `chosen` names them by content, not by place."""
    offered = "\n".join(f"[{place}] Fact {document} about topic {query}." for place, document in enumerate(order, 1))
    label = "模型\N{FULLWIDTH COLON}" if chinese else "Model: "
    system = f"Use `default` if unsure.\n{label}`{generator}`"
    user = f"<Query>: Topic {query}?\n\n<Documents>:\n{offered}\n\n{'请选择' if chinese else 'Pick some.'}"
    output = "<think>\n[99]\n</think>\n" + "\n".join(f"[{order.index(document) + 1}]" for document in chosen)
    turns = [("system", system), ("user", user), ("assistant", output)]
    return {"messages": [{"role": role, "content": content} for role, content in turns], "rejected_response": "[1]"}
