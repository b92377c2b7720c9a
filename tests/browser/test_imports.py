import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import choose, download, plotted, press, press_run, start_analysis
from tests.support.chromium import drop
from tests.support.data import MASK, SIGNAL, real, write_image, write_rois, write_study
from tests.support.formats import pattern, write_series


def heading(page, name):
    return expect(page.get_by_role("heading", name=name))


def test_an_afni_folder_gives_the_reference_accuracy(page):
    drop(page, real("afni/haxby_12runs"))
    heading(page, "8 conditions by 12 runs").to_be_visible()
    page.get_by_role("link", name="New analysis").click()
    page.get_by_text("Choose all").click()
    page.get_by_text("Whole brain", exact=True).click()
    page.get_by_role("button", name="Scaling, PCA").click()
    choose(page, "Scaling", "None")
    press_run(page)
    # scikit-learn's SVC with break_ties gets 68 of 96.
    expect(page.get_by_test_id("headline")).to_contain_text("Accuracy is 70.8%")


def test_time_series_show_their_glm_before_it_runs(page, tmp_path):
    drop(page, write_series(tmp_path / "series"))
    heading(page, "6 samples").to_be_visible()
    assert len(plotted(page, "Design matrix of the GLM")[0]["z"][0]) == 2 + 6 + 3

    choose(page, "Patterns", "Least squares all")
    page.get_by_role("combobox", name="Confounds").press("Backspace")
    page.keyboard.press("Escape")
    expect(page.get_by_role("status").first).to_contain_text("and 0 confounds")
    page.reload()
    heading(page, "24 samples").to_be_visible()
    assert len(plotted(page, "Design matrix of the GLM")[0]["z"][0]) == 8 + 3
    press(page, "Import")
    heading(page, "2 conditions by 3 runs").to_be_visible()
    expect(page.get_by_text("24 samples")).to_be_visible()

    start_analysis(page, "face", "house")
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Accuracy peaks at 100%")


def test_three_subjects_at_once_are_edited_and_get_rois_of_their_own(page, import_root, tmp_path):
    for number in (1, 2, 3):
        write_study(tmp_path / f"study/sub-0{number}", seed=number)
    write_study(import_root / "scans/sub-04", seed=4)
    drop(page, tmp_path / "study")
    subjects = page.get_by_role("region", name="Subjects").get_by_role("link")
    expect(subjects).to_have_text(["sub-01", "sub-02", "sub-03"])
    press(page, "Add subjects")
    for name in ("Folder on the server", "scans", "sub-04", "Import this folder"):
        press(page, name)
    expect(subjects).to_have_count(4)

    subjects.nth(1).click()
    heading(page, "sub-02").to_be_visible()
    for row, condition in enumerate("BA"):
        page.get_by_label(f"condition of sample {row}").fill(condition)
    page.get_by_label("Use sample 4").click()
    page.get_by_label("All of run 3").check()
    page.get_by_label("Reason").fill("Fell asleep")
    press(page, "Exclude")
    expect(page.get_by_role("status")).to_have_text(
        ["The condition of 2 samples was edited after the import. ", "Excluded 2 samples: Fell asleep "]
    )
    (tmp_path / "people.csv").write_text("participant_id;group\nsub-02;patient\n")
    page.get_by_label("Table to join").set_input_files(tmp_path / "people.csv")
    press(page, "Join")
    expect(page.get_by_label("group of sample 0")).to_have_value("patient")

    start_analysis(page, "A", "B")
    page.get_by_text("ROIs", exact=True).click()
    masks = [write_image(tmp_path / f"sub-0{number}_V1.nii", mask) for number, mask in [(1, MASK), (2, SIGNAL)]]
    page.get_by_label("ROI image: file").set_input_files(masks)
    sizes = page.get_by_role("list", name="ROI sizes")
    expect(sizes).to_have_text(f"ROI 1: {SIGNAL.sum()}")
    choose(page, "Subject", "sub-03")
    expect(page.get_by_text("Choose the “ROI image” of sub-03.")).to_be_visible()
    choose(page, "Subject", "sub-02")
    expect(page.get_by_role("button", name="Run 2 of 4")).to_be_enabled()
    page.get_by_text("Only this one").click()
    press_run(page)
    predictions = pd.read_csv(download(page, tmp_path) / "predictions.tsv", sep="\t")
    assert predictions["sample"].tolist() == [0, 1, 2, 3, 6, 7, 8, 9, 10, 11]
    assert predictions["true"].tolist()[:3] == ["B", "A", "A"]


def test_loose_images_get_a_rule_and_unknown_headers_a_choice(page, tmp_path):
    (tmp_path / "loose").mkdir()
    names = [f"beta_{condition}_run{run}.nii" for run in (1, 2) for condition in ("left_hand", "right_hand")]
    for number, name in enumerate(names, 1):
        write_image(tmp_path / "loose" / name, pattern(number))
    drop(page, tmp_path / "loose")
    rule = page.get_by_label("Rule for the file names")
    expect(rule).to_have_value("beta_{condition}_hand_run{run}")
    rule.fill("beta_{condition}_run{run}")
    expect(page.get_by_role("rowheader")).to_have_text(["left_hand", "right_hand"])
    rule.fill("beta_{condition}")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()

    page.get_by_role("link", name="Project", exact=True).click()
    heading(page, "“loose” waits for your choices").to_be_visible()
    rows = [f"{name},{'LR'[at % 2]},{at // 2}" for at, name in enumerate(names)]
    (tmp_path / "loose/list.csv").write_text("\n".join(["File,Hand,Block", *rows]))
    drop(page, tmp_path / "loose")
    expect(page.get_by_role("combobox", name="Column of runs")).to_have_value("Block")
    choose(page, "Column of conditions", "Hand")
    press(page, "Import")
    heading(page, "2 conditions by 2 runs").to_be_visible()


def test_an_atlas_gets_names_a_sphere_and_a_union(page, study, tmp_path):
    drop(page, study)
    start_analysis(page, "A", "B")
    page.get_by_text("ROIs", exact=True).click()
    page.get_by_label("ROI image: file").set_input_files(write_rois(tmp_path / "atlas.nii"))
    (tmp_path / "names.txt").write_text("3 Right\n7 <b>Left</b>\n")
    page.get_by_label("Names of its labels: file").set_input_files(tmp_path / "names.txt")
    press(page, "Add an ROI")
    choose(page, "ROI 1", "Sphere")
    page.get_by_label("Name", exact=True).fill("Middle")
    page.get_by_label("Centre").fill("0 0 0")
    page.get_by_label("Radius").fill("4")
    sizes = page.get_by_role("list", name="ROI sizes").get_by_role("listitem")
    expect(sizes).to_contain_text(["Right", "Middle: 9"])
    press(page, "Add an ROI")
    choose(page, "ROI 2", "Union")
    page.get_by_label("Name", exact=True).last.fill("Both")
    choose(page, "Of", "Right", "Middle")
    expect(sizes).to_contain_text([f"Right: {SIGNAL.sum()}", "<b>Left</b>", "Middle: 9", f"Both: {SIGNAL.sum() + 9}"])
    press_run(page)
    assert len(plotted(page, "Accuracy by region")[0]["text"]) == 4
    page.get_by_role("tab", name="Settings").click()
    expect(page.get_by_role("row", name="ROI image")).to_contain_text("atlas.nii")
