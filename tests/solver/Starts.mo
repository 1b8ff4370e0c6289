model Starts "Each way in which a model can say how it starts"
  parameter Real k = 4, m = 1, y0 = 3, leak = 1;
  parameter String mode = "soft";
  parameter Real square = k/m;
  parameter Real fade = if mode == "soft" then 1 else 5;
  output Real x(start=1, fixed=true), speed = v, late = if time >= 3 then 1 else 0;
  Real v(start=0, fixed=true), y(start=y0, fixed=true), z(start=2, fixed=true), area, stored(start=leak, fixed=true);
initial equation
  area = 2*x;
equation
  der(x) = v;
  der(v) = -square*x;
  der(y) = -leak*y;
  der(z) = -fade*z;
  der(area) = time;
  der(stored) = 0;
  annotation(experiment(StartTime=2, StopTime=5, Interval=0.25));
end Starts;
