model Adjustable "A body that pitches and rolls, with an adjustable damper at each of three corners"
  extends Cars.Tripod(corner(each damping=0, force={force[i] + springForce[i] - pull[i] for i in 1:3}));
  parameter Real bodyMass = 1150;
  input Real damperCommand[3](each start=0.5);
  Real pull[3] = {(2600 - 2200*damperCommand[i])*der(travel[i]) for i in 1:3} "Firmest at 0";
end Adjustable;
