"""`junior init`, in a folder that is not empty. tests/test_install.py runs it in a new one."""


def test_it_keeps_what_is_there_in_any_letter_case(sqlite_deployment):
    ours = {"app/soul.md": "Be terse.", ".gitignore": "dist/\n/.env*\n"}
    for name, text in ours.items():
        sqlite_deployment.write(name, text)
    said = sqlite_deployment.run("init").stdout.splitlines()
    assert [line for line in said if line.startswith("kept")] == ["kept   .gitignore", "kept   app/soul.md"]
    assert "wrote  app/tools/on_call.py" in said
    assert "  # add .junior to .gitignore, to keep secrets out of git" in said
    assert {name: (sqlite_deployment.folder / name).read_text() for name in ours} == ours
    assert "wrote" not in sqlite_deployment.run("init").stdout


def test_in_a_clone_its_table_stays_out_of_juniors_own(sqlite_deployment):
    sqlite_deployment.write("scenarios/app/tools/probes.py", "")
    assert "\n  junior scenarios app/scenarios/ " in sqlite_deployment.run("init").stdout
    assert list(sqlite_deployment.folder.glob("scenarios/*.yaml")) == []
    assert (sqlite_deployment.folder / "app/scenarios/app.yaml").is_file()


def test_a_file_in_place_of_the_folder_is_a_plain_error(sqlite_deployment):
    sqlite_deployment.write("notes", "Ours.")
    done = sqlite_deployment.run("init", "notes")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("junior: notes/.env.example cannot be written")
