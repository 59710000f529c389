"""The survey's 35 signals: each is the percentage of respondents who gave an answer."""

_BY_GROUP = {
    "Community": {"cmnty_cli": "Knows someone ill locally"},
    "Household": {
        "hh_cli": "Household COVID-like illness",
        "hh_fever": "Household fever",
        "hh_sore_throat": "Household sore throat",
        "hh_cough": "Household cough",
        "hh_shortness_of_breath": "Household short of breath",
        "hh_difficulty_breathing": "Household trouble breathing",
    },
    "Own symptoms": {
        "self_fever": "Fever",
        "self_cough": "Cough",
        "self_shortness_of_breath": "Short of breath",
        "self_difficulty_breathing": "Trouble breathing",
        "self_tiredness_or_exhaustion": "Tiredness",
        "self_nasal_congestion": "Blocked nose",
        "self_runny_nose": "Runny nose",
        "self_muscle_joint_aches": "Aches",
        "self_sore_throat": "Sore throat",
        "self_persistent_pain_pressure_in_chest": "Chest pain",
        "self_nausea_vomiting": "Nausea",
        "self_diarrhea": "Diarrhea",
        "self_anosmia_ageusia": "Loss of smell or taste",
        "self_other": "Another symptom",
        "self_none_of_above": "No symptom",
        "self_multiple_symptoms": "Several symptoms",
    },
    "Behaviour": {
        "worked_outside_home": "Worked outside home",
        "avoid_contact_all_or_most_time": "Avoids contact",
    },
    "Chronic conditions": {
        "diabetes": "Diabetes",
        "cancer": "Cancer",
        "heart_disease": "Heart disease",
        "high_blood_pressure": "High blood pressure",
        "asthma": "Asthma",
        "chronic_lung_disease": "Lung disease",
        "kidney_disease": "Kidney disease",
        "autoimmune_disorder": "Autoimmune disorder",
        "no_above_medical_conditions": "No condition",
        "multiple_medical_conditions": "Several conditions",
    },
}

LABELS = {name: label for group in _BY_GROUP.values() for name, label in group.items()}
GROUPS = {name: group for group, names in _BY_GROUP.items() for name in names}
SIGNALS = list(LABELS)
