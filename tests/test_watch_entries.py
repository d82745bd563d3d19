"""Reading watch lists and screening names, with no database. Every listed name is made up."""

import zipfile

import pytest
from support import table

from firmgraph import InputError
from firmgraph.domain.firms import Firm
from firmgraph.domain.watch import Entry
from firmgraph.ingest.watch_entries import read_list
from firmgraph.names.screening import EntryIndex

LEI = "5493001KJTIIGC8Y1R12"
GAPS = "-0- ," * 7
SDN = (
    f'11,"ALDER METALS JSC",-0- ,"PROGRAM-A",{GAPS}"Legal Entity Number {LEI}; a.k.a. \'AMJ\'."\r\n'
    f'12,"DOE, Jo","individual","PROGRAM-A",{GAPS}-0- \r\n'
    f'13,"SEA ALDER","vessel","PROGRAM-A",{GAPS}-0- \r\n\x1a'
)
ALT = '11,1,"aka","OLKHA METALLY",-0- \r\n12,2,"aka","DOE, Joe",-0- \r\n\x1a'
ADD = '11,5,"1 Mill Road","Perm","Russia",-0- \r\n\x1a'
LAYOUTS = {
    "US consolidated": (
        "_id,source,entity_number,type,programs,name,title,addresses,alt_names,ids\n"
        f'x1,Entity List,,,PROGRAM-A,Alder Metals JSC,,"1 Mill Road, Perm, RU",Olkha Metally,"LEI, {LEI}"\n'  # noqa: E501
        'x2,SDN,12,Individual,PROGRAM-A,"DOE, Jo",,,,\n'
    ),
    "EU": (
        "fileGenerationDate;Entity_LogicalId;Entity_SubjectType;"
        "Entity_SubjectType_ClassificationCode;Entity_Regulation_Programme;NameAlias_WholeName;"
        "Address_CountryIso2Code;Identification_Number\n"
        "01/01/2026;7;E;enterprise;PROGRAM-A;Alder Metals JSC;;\n"
        "01/01/2026;7;E;enterprise;PROGRAM-A;Olkha Metally;;\n"
        f"01/01/2026;7;E;enterprise;PROGRAM-A;;RU;{LEI}\n"
        "01/01/2026;8;P;person;PROGRAM-A;Jo Doe;;\n01/01/2026;8;P;person;PROGRAM-A;Joe Doe;;\n"
    ),
    "UK": (
        "Report Date: 01-Jan-2026\n"
        "Unique ID,Name 6,Name 1,Name 2,Name type,Regime Name,Designation Type,Address Country,"
        "Business registration number (s)\n"
        "R1,Olkha Metally,,,Alias,PROGRAM-A,Entity,Russia,\n"
        f"R1,Alder Metals JSC,,,Primary Name,PROGRAM-A,Entity,Russia,{LEI}\n"
        "R2,Doe,Jo,,Primary Name,PROGRAM-A,Individual,,\n"
    ),
    "OpenSanctions": (
        "id,schema,name,aliases,birth_date,countries,addresses,identifiers,sanctions,dataset\n"
        f"n1,Company,Alder Metals JSC,Olkha Metally,,ru,Perm,590000;{LEI},PROGRAM-A,Some list\n"
        "n2,Person,Jo Doe,,1970,ru,,,PROGRAM-A,Some list\n"
    ),
}


def read(*sources, name_column=None):
    return read_list("list", sources, name_column, None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_published_layouts_give_the_same_entry(write, layout):
    contents = read(write("list.csv", LAYOUTS[layout]))
    (entry,) = contents.entries
    assert (entry.name, entry.aliases) == ("Alder Metals JSC", ("Olkha Metally",))
    assert (entry.identifiers, entry.countries) == ((f"lei:{LEI}",), ("Russia",))
    assert sum(detail.endswith(": PROGRAM-A") for detail in entry.details) == 1
    assert (contents.passed_over, contents.notes) == ({"people": 1}, [])


def test_ofacs_files_are_one_list(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "ofac.zip", "w") as archive:
        for name, text in {"sdn.csv": SDN, "alt.csv": ALT, "add.csv": ADD}.items():
            archive.writestr(name, text)
    contents = read(tmp_path / "ofac.zip")
    (entry,) = contents.entries
    assert (entry.name, {*entry.aliases}) == ("ALDER METALS JSC", {"AMJ", "OLKHA METALLY"})
    assert (entry.identifiers, entry.countries) == ((f"lei:{LEI}",), ("Russia",))
    assert entry.details[0] == "Program: PROGRAM-A"
    assert contents.passed_over == {"people": 1, "vessels and aircraft": 1}
    assert contents.notes == []
    assert "ALT.CSV" in read(write("sdn.csv", SDN)).notes[0]


def test_plain_lists(write):
    contents = read(write("names.txt", "Our watch list\nAlder Co., Ltd\nUS0378331005\n"))
    assert [(entry.name, entry.identifiers) for entry in contents.entries] == [
        ("Alder Co., Ltd", ()),
        ("US0378331005", ("isin:US0378331005",)),
    ]
    assert "Our watch list" in contents.notes[0]
    unknown = table("id,Wer,Warum", "1,Alder,Zoll", "2,,Zoll")
    with pytest.raises(InputError, match="--name-column"):
        read(unknown)
    assert "--name-column" in read(table("Wer,ISIN", "Alder,US0378331005")).notes[0]
    contents = read(unknown, name_column="Wer")
    assert [(entry.name, entry.details) for entry in contents.entries] == [
        ("Alder", ("Warum: Zoll",))
    ]
    assert contents.passed_over == {"rows with no name or identifier": 1}


@pytest.mark.parametrize(
    ("firm", "entry", "status"),
    [
        ("Alder Metals", "PUBLIC JOINT STOCK COMPANY ALDER METALS", "match"),
        ("Alder Metals Co., Ltd.", "Olkha|ALDER METALS COMPANY LIMITED", "match"),
        ("赤楊科技股份有限公司", "赤杨科技有限公司", "match"),
        ("Alder Metals AG", "Alder Metals LLC", "near"),
        ("Alder Holdings Ltd", "Alder Ltd", "near"),
        ("Amj Inc", "Olkha|AMJ", "near"),
        ("Aleksandrov Metals", "Alexandrov Metals", "near"),
        ("Metals Alder", "Alder Metals", "near"),
        ("Bank of Olkha", "Olkha Bank", "near"),
        ("Alder Chem Eng", "Alder Chemical Engineering", "near"),
        ("Olkhavision", "Hangzhou Olkhavision Digital Technology Co., Ltd.", "near"),
        ("Alder Metals Trading FZE", "Alder Metals", "near"),
        ("ZQE", "ZQE Kangxun Telecommunications", "near"),
        ("AMIC", "Alder Metals International Corporation", "near"),
        ("赤杨视", "深圳市赤杨视科技有限公司", "near"),
        ("Target Corp", "Target Middle East FZE", "near"),
        ("NL Industries", "NHS Industries", None),
        ("Global Payments Inc", "Global Group", None),
        ("Birch Metals", "Alder Metals", None),
        ("Steel Inc", "Olkha Steel Works", None),
    ],
)
def test_names(firm, entry, status):
    name, *aliases = entry.split("|")
    found = EntryIndex([Entry("e", name, tuple(aliases))]).screen(Firm("f", firm))
    assert [match.status for match in found] == [status] * bool(status)


def test_countries_and_identifiers():
    entries = [
        Entry("here", "Alder", countries=("Cyprus", "Russia")),
        Entry("abroad", "Alder", countries=("Iran",)),
        Entry("renamed", "Olkha", identifiers=(f"lei:{LEI}",)),
        Entry("other cik", "Alder", identifiers=("cik:2",)),
        Entry("ticker", "", identifiers=("ticker:ALD",)),
        Entry("bare ticker", "ALD"),
        Entry("ticker by chance", "Zinnia Foods", identifiers=("ticker:ALD",)),
    ]
    firm = Firm("ALD", "Alder", country="RU", identifiers=(f"lei:{LEI}", "cik:1"))
    assert {match.entry: match.status for match in EntryIndex(entries).screen(firm)} == {
        "here": "match",
        "abroad": "near",
        "renamed": "match",
        "other cik": "near",
        "ticker": "match",
        "bare ticker": "near",
    }
