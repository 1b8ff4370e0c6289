model Struck "A car whose suspension gets a short blow"
  extends Suspension.FMUs.QuarterCar;
  parameter Real start = 0.104;
  Suspension.Components.Actuator hammer(force=if time >= start and time < start + 0.002 then 20000 else 0);
equation
  connect(hammer.flange_a, wheelFlange);
  connect(hammer.flange_b, bodyFlange);
end Struck;
