"""Simulate Ctrl-C at a given progress stage."""


def create_interrupting_callback(stage_text):
    def report_progress(stage):
        if stage_text in stage:
            raise KeyboardInterrupt

    return report_progress
