"""How to read each part of the page."""

_CHANGES = (
    "Largest change is that of any equated score that is not extrapolated, in score points. With "
    "a cut score, cut is the score on the new form that equates to it, and pass mark the lowest "
    "possible score that reaches it. A share is that of the new group at a level, under the model."
)
GUIDES = {
    "Constants": "The line that takes an ability on the new form's scale to the old form's.",
    "Placements": (
        "The line that takes each form's abilities to the base scale, and its group's mean and SD "
        "on that scale."
    ),
    "Groups": (
        "Each group's abilities on the common scale. The numbers of examinees and the "
        "log-likelihood are as the calibration gave them: they follow from the responses, and "
        "not from the forms."
    ),
    "Cut scores": (
        "The pass mark is the lowest possible score on the new form whose equivalent reaches the "
        "cut. The shares of the new group are under the model."
    ),
    "Conversion table": (
        "Each score on the new form and its equivalent on the old one. A standard error (se) "
        "counts the sampling of examinees, with the anchors held fixed: it is the table's error, "
        "and not an examinee's. With true scores, theta is the ability on the old scale, and the "
        "measurement se is how much one such examinee's score on the new form varies."
    ),
    "Drift": (
        "Misfit is the root mean square difference between an anchor's category probabilities in "
        "the two forms, after linking. Shift is how much higher its mean score is in the new form, "
        "at equal ability. A Wald test compares each category's share of a population midway "
        "between the groups, and that share's trend with ability."
    ),
    "Without the flagged anchors": (
        "The link estimated again with all the flagged anchors dropped at once, here called the "
        "other link. Largest change is that of any equated score that is not extrapolated. The "
        "change in passing is a share of the new group, under the model."
    ),
    "Influence": (
        "The link estimated again without each anchor in turn. Several anchors together can "
        f"matter much more than any one. {_CHANGES}"
    ),
    "Sensitivity": (
        "The link estimated again with one setting changed, and with the grid and direction of "
        "each preset. The columns are those of the influence table."
    ),
    "Error budget": (
        "Standard errors by source. Sampling is from other examinees, with these anchors. The "
        "jackknife drops each anchor in turn, and so holds their sampling error too. Anchors is "
        "what remains of it without that. Total adds sampling and anchors as variances."
    ),
}
