"""The records and tables that the release scores and trains on."""

import csv
import io
import math
import random
from typing import Any

from scripts.record_release.constants import COLIC_TABLE, Json

COLIC_EXAMS: list[Any] = [
    # Numbers, aliases and units
    *({"pulse": value} for value in (88, 88.0, "88", "88 bpm", "88/min")),
    {"heart_rate": 60, "rr": 24},
    {"HR": 110, "Resp Rate": "40 breaths/min"},
    {"pulse": 72, "hr": 72},
    *({"temp": value} for value in (38.5, "38,5", 102.2, "102.2 °F", "39 celsius")),
    {"Temp [F]": 99.5},
    {"Rectal temperature": 37.1},
    *({"pcv": value} for value in (0.55, "55%", "0.42 L/L")),
    *({"tp": value} for value in (7.2, 72, "65 g/L")),
    {"abdomo_protein": "25 g/L", "tp": "70 g/L"},
    # Levels as names, aliases, codes and measurements
    *({"mucous_membranes": value} for value in ("Pale cyanotic", "PALE-CYANOTIC", 4, "4")),
    {"gums": "brick red", "gut_sounds": "silent"},
    *({"pain": value} for value in ("none", "dull", "severe_pain", "Alert, no pain", 5)),
    *({"crt": value} for value in ("2 s", "3 seconds", "slow")),
    {"capillary_refill_seconds": 4},
    *({"age": value, "pulse": 80} for value in ("foal", "3 months", "12 years", "10 days")),
    {"age_years": 0.25, "pulse": 80},
    *({"reflux": value} for value in ("nil", "500 mL", "4 L", "<1 L")),
    {"reflux_litres": 0},
    {"rectal_findings": "DSI", "belly_tap": "turbid", "faeces": "none"},
    {"extremities": "cold", "pulse_quality": "thready", "distension": "marked"},
    # Missing values
    *({"pulse": value, "pain": "mild"} for value in (None, "", "?", "NA", "N/A", 0)),
    # Warnings: base rate, training range, supported range, ambiguous unit, and several together
    {},
    {"surgery": True},
    [None] * 21,
    {"pulse": 250},
    {"pulse": 12},
    {"temp": 44},
    {"pcv": 10, "pulse": 60},
    {"pcv": 10},
    {"tp": 70, "abdomo_protein": 2},
    {"pulse": 290, "rr": 190, "pcv": 5, "tp": "70 g/L", "abdomo_protein": 3},
    [2, 1, 38.5, 66, 28, 3, 3, 0, 2, 5, 4, 4, 0, 0, 0, 3, 5, 45, 8.4, 0, 0],
]


ADMISSION_EXAMS: list[Any] = [
    {"gre": 660, "gpa": 3.67, "rank": 2},
    [660, 3.67, 2],
    ["660", "3,67", "2"],
    [0, 0, 0],
    {"gre_score": "700/800", "prestige": "1 (highest)"},
    {"gre": "330/800"},
    {"gre": 200, "gpa": 1.0},
    {"gpa": 3.1},
    {},
]


RENEWAL_ROWS: list[Any] = [
    {"age": 41, "weight": "80 kg", "discount": "15%", "plan": "Plus", "größe": 1.8},
    {"Weight": 62.5, "PLAN": "BASIC", "region": "Zürich", "visits": 0},
    {"age": 500, "visits": -3},
    {"age": None, "plan": "full", "region": "?"},
    {},
]


def read_colic_rows() -> list[Json]:
    records = csv.DictReader(COLIC_TABLE.read_text().splitlines())
    return [
        {name: float(cell) for name, cell in list(record.items())[2:-1] if cell}
        for record in records
    ]


def generate_renewal_table() -> str:
    generator = random.Random(1)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    columns = ["age", "weight", "discount", "größe", "visits", "plan", "region"]
    writer.writerow(["customer_id", *columns, "renewed"])
    for index in range(160):
        age, weight = generator.randint(18, 80), round(generator.gauss(75, 12), 1)
        discount, visits = generator.randint(0, 30), generator.randint(0, 9)
        height = round(generator.gauss(1.72, 0.1), 2)
        plan = generator.choice(["basic", "Plus", "full"])
        region = generator.choice(["Zürich", "Genève", "Bern", "東京"])
        log_odds = (age - 50) / 20 + (discount - 15) / 12 + (plan == "full") - (weight - 75) / 25
        renewed = generator.random() < 1 / (1 + math.exp(-log_odds))
        cells = [age, f"{weight} kg", f"{discount}%", height, visits, plan, region]
        cells = [
            generator.choice(["", "unknown"]) if generator.random() < 0.06 else cell
            for cell in cells
        ]
        writer.writerow([f"{index:05}", *cells, "yes" if renewed else "no"])
    return output.getvalue()
