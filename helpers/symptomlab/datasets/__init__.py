"""Where data comes from: public files, the simulator, the corpus and users' tables."""
