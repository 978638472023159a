project_name: "Garden"
statuses: ["To Do", "Growing", "Done", "Compost"]
